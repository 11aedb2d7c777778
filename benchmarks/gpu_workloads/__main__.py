"""Times the workload that the command line names, as a project's own benchmark would."""

import importlib
import sys

import pacegate_bench

from . import committed_amount

step, amount = importlib.import_module(f".{sys.argv[1]}", __package__).build(), committed_amount()
for _ in pacegate_bench.steps():
    step(amount)
