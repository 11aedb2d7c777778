"""Makes the sides that a job needs: checked out and set up."""

from collections.abc import Callable, Mapping
from pathlib import Path

from runners.protocol import JobSpec
from runners.workspace.checkout import Checkouts
from runners.workspace.machine import Machine
from runners.workspace.side import Side


def prepare_sides(
    checkouts: Checkouts,
    spec: JobSpec,
    root: Path,
    machine: Machine,
    variables: Mapping[str, str],
    merge_onto: str | None,
    furnish: Callable[[Side], None] = lambda side: None,
) -> tuple[Side, Side | None]:
    """The head, and the base if the job compares. `merge_onto` is the base's name, if the head is to be merged.

    `furnish` is given each side once it is checked out, before any of the job's code has run there.
    """
    watch, base = checkouts.watch, None
    head = Side("head", root, machine, variables, watch)
    checkouts.head(head.checkout, merge_onto)
    # Both checkouts come first, so that git never holds a token while the job's own code runs.
    if spec.benchmark and spec.benchmark.compares:
        base = Side("base", root, machine, variables, watch)
        checkouts.base(base.checkout)
    for side in filter(None, (head, base)):
        furnish(side)
        if spec.setup:
            watch.say(f"Setting up the {side.name}: {spec.setup}")
            side.run("its setup", spec.setup)
    return head, base
