"""`pacegate_bench.check` in real processes, through the gate."""

import json
import subprocess
import sys

import pytest

from benchmarks.scratch import commit
from pacegate_runner.protocol import JobResult
from tests.support.tools import pacegate

pytestmark = pytest.mark.long

LOOP = """
for step in pacegate_bench.steps(warmup=globals().get("WARMUP", 5)):
    spend(MILLISECONDS)
    pacegate_bench.check("loss", loss(step.number))
"""
USUAL = "MILLISECONDS = 10\nloss = lambda step: 1 / (step + 1)\n"


def test_a_faster_head_that_computes_something_else_fails(gate):
    result = gate(LOOP, USUAL, "MILLISECONDS = 5\nloss = lambda step: 1 / (min(step, 2) + 1)")
    (loss,) = result.differences
    assert (loss.step, loss.steps, loss.base, loss.head) == (3, 5, "0.25", "0.3333333")
    assert (result.problem, result.error) == ("the head does not compute loss as the base does", None)
    assert not JobResult.model_validate(result.model_dump(exclude={"checks"})).passed  # as an older service reads it


def test_agreement_costs_no_extra_pair(gate):
    log = []
    result = gate(LOOP, USUAL, USUAL, log=log.append)
    assert (result.passed, result.checks[0].finding, result.checks[0].pairs) == (True, "same", result.pairs)
    assert "checked values alone" not in "".join(log)


def test_a_head_cannot_hide_its_values_in_timed_steps(gate):
    assert gate(LOOP, USUAL, USUAL + "WARMUP = 0").differences[0].reason == "missing"


def test_a_loop_with_no_warm_up_is_reported(gate):
    (loss,) = gate(LOOP, *[USUAL + "WARMUP = 0"] * 2).checks
    assert (loss.finding, loss.reason) == ("unchecked", "timed")


def test_a_value_that_depends_on_the_loops_length_is_compared_in_pairs_of_equal_length(gate):
    script = "total = 0\nfor _ in pacegate_bench.steps(): spend(1); total += GAIN\npacegate_bench.check('total', total)"
    assert gate(script, "GAIN = 1", "GAIN = 1.01").differences[0].size == pytest.approx(0.01)


@pytest.mark.parametrize(
    "ending",
    [
        "pacegate_bench.check('total', total)",
        "pacegate_bench.check('total', total - step.number)",  # the base's does not depend on the loop's length
        "if step.number > 30: pacegate_bench.check('total', total > step.number)",  # a short pair has none
    ],
)
def test_a_difference_that_takes_many_steps_to_appear_fails(gate, ending):
    script = f"total = 0\nfor step in pacegate_bench.steps(): spend(1); total += step.number < LAST\n{ending}"
    (total,) = gate(script, "LAST = 1e9", "LAST = 20").checks
    assert (total.failed, total.differing_pairs) == (True, 6)


def test_a_base_that_is_random_only_after_many_steps_does_not_fail_the_head(gate):
    script = """
import random
for step in pacegate_bench.steps(): spend(1)
pacegate_bench.check("last", step.number + random.uniform(0, 1000) * (step.number > 20))
"""
    result = gate(script)
    assert result.passed
    assert result.checks[0].finding != "same"


def test_scripts_without_a_loop_and_their_ranks_are_compared(gate):
    script = """
for call in range(3):
    pacegate_bench.check("x", WRONG if (call, os.environ["RANK"]) == (2, "1") else 1)
pacegate_bench.check(SIDE[:NEW] or "old", 1)
if os.environ["RANK"] == "0": pacegate_bench.report("rate", 1, better="higher")
"""
    command = "export WORLD_SIZE=2; RANK=1 python bench.py & RANK=0 python bench.py; wait"
    x, old, new = gate(script, "WRONG, NEW = 1, 0", "WRONG, NEW = 2, 4", benchmark=command).checks
    assert (x.failed, x.loop, x.step, x.rank) == (True, None, 2, 1)
    assert (old.failed, old.reason, new.name, new.finding) == (True, "missing", "head", "new")


def test_a_file_that_is_not_the_kits_cannot_be_accepted(gate):
    result = gate(LOOP, USUAL, USUAL + "import os; open(os.environ['PACEGATE_CHECKS'] + 'x', 'w').write('junk\\n')")
    assert "checks cannot be read" in result.accepted().problem


def test_compare_exits_1_and_names_the_test(tmp_path):
    test = "import pacegate_bench as b\ndef test_it():\n b.check('y', {})\n"
    commit(tmp_path, {"test_it.py": test.format("'abc'")}, "base")
    commit(tmp_path, {"test_it.py": test.format("'abd'")}, "head")
    command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q; echo 'PACEGATE_METRIC " + json.dumps(
        {"name": "rate", "value": 1, "better": "higher"}
    )
    options = "--python", sys.executable, "--json", "--markdown", tmp_path / "report.md"
    done = pacegate("compare", "base", "head", *options, "--", command + "'", cwd=tmp_path)
    record = json.loads(done.stdout)
    assert (done.returncode, record["verdict"], record["checks"][0]["name"]) == (1, "fail", "test_it.py::test_it: y")
    assert "it is another text of 3 characters" in (tmp_path / "report.md").read_text()


PROCESS = """
import json, torch
from pacegate_bench.checks import arithmetic, weights
torch.manual_seed(0)
layer, enter, found = torch.nn.Linear(99, 99), torch.autocast.__enter__, []
process = arithmetic.Arithmetic()
found.append(process.lowest_precision())
with torch.autocast("cpu", torch.float16):
    pass
found += [process.lowest_precision(), torch.autocast.__enter__ is enter]
before, state = layer.weight.clone(), torch.get_rng_state()
weights.nudge_if_asked()
found += [1e-7 < (layer.weight / before - 1).std().item() < 1e-6, torch.equal(state, torch.get_rng_state())]
layer.bfloat16()
found.append(arithmetic.Arithmetic().lowest_precision())
print(json.dumps(found))
"""


def test_lower_precision_is_found_and_weights_are_nudged(monkeypatch):
    monkeypatch.setenv("PACEGATE_NUDGE", "1")
    found = json.loads(subprocess.check_output([sys.executable, "-c", PROCESS]))
    assert found == [None, "float16", True, True, True, "bfloat16"]


COMPILED = """
import os, sys, types
config = types.SimpleNamespace(fallback_random="PACEGATE_EAGER_RANDOM" in os.environ)
sys.modules.update({"torch._inductor.config": config, "torch._inductor.compile_fx": config})
MILLISECONDS = 10
"""


@pytest.fixture
def without_torch():
    """Importing torch in each process would take minutes. The next test shows that torch's option does this."""
    return "mkdir -p none; echo 'raise ImportError' > none/torch.py; PYTHONPATH=none:$PYTHONPATH python bench.py"


@pytest.mark.parametrize(
    ("loss", "milliseconds", "differs"),
    [
        ("1 if config.fallback_random else 2", 10, False),
        ("1 if config.fallback_random else 2", 13, False),
        ("2", 10, True),
    ],
)
def test_compiled_random_numbers_are_no_difference(gate, without_torch, loss, milliseconds, differs):
    head = f"{COMPILED}MILLISECONDS = {milliseconds}\nloss = lambda step: {loss}"
    result = gate(LOOP, "MILLISECONDS = 10\nloss = lambda step: 1", head, benchmark=without_torch)
    assert (bool(result.differences), result.metrics[0].slower) == (differs, milliseconds > 10)


def test_torch_compiles_with_eager_random_numbers_when_asked(monkeypatch):
    monkeypatch.setenv("PACEGATE_EAGER_RANDOM", "1")
    script = """
import pacegate_bench, torch
def masked(dropout):
    torch.manual_seed(0)
    return dropout(torch.ones(99))
assert torch.equal(masked(torch.nn.Dropout()), masked(torch.compile(torch.nn.Dropout())))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
