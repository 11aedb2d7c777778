"""What a report says about counts and causes, from a result alone."""

import pytest

from pacegate.local.summary import comparison_record
from pacegate_bot.messages.build.report import report
from pacegate_bot.model.builds import Job, State, Waiver
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import Device, Operator
from tests.support.diagnoses import OPERATOR, STACKS, SYNC, diagnosis, result

SPEC = JobConfig.model_validate({"benchmark": "python bench.py"}).spec("net")


def said(result, kind="gpu", accepted_by=None):
    state = State.PASSED if result.passed else State.FAILED
    job = Job(1, SPEC, state, Device(kind=kind, name="H100"), result, ruling=Waiver(accepted_by=accepted_by))
    return report([job], "main")


@pytest.mark.parametrize(
    ("head", "words"),
    [
        ({"host_syncs": 1}, "1 new host sync a step"),
        ({"recompiles": 2}, "2 new recompiles since the start"),
        ({"graph_breaks": 1}, "1 fewer graph break a step (2 → 1)"),
        (
            {"operator_calls": 1500, "host_syncs": 2},
            "2 new host syncs a step and 1,200 more operator calls (300 → 1,500)",
        ),
    ],
)
def test_changed_counts_are_given_on_a_pass(head, words):
    assert f"Compared with `main`, net has {words}." in said(result(0, diagnosis(head=head)))


def test_equal_counts_and_those_that_one_side_lacks_add_nothing():
    same = result(0, diagnosis(head={"device_seconds": 0.0091, "kernel_launches": 80}, stacks=STACKS))
    assert said(same) == said(same.model_copy(update={"diagnoses": ()}))


def test_a_slowdown_is_placed_on_the_host_or_the_device_except_on_a_cpu():
    slower = result(-0.1, diagnosis(SYNC, head={"host_syncs": 1}, slower_on="host"))
    assert "The slowdown is on the host: the GPU was busy for 9 ms a step, against 9 ms on `main`." in said(slower)
    assert "would wait for a GPU" not in said(slower)
    assert "on the host" not in said(slower, "cpu")
    assert "a host sync is a call that would wait for a GPU" in said(slower, "cpu")


def test_causes_replace_the_profile_and_keep_their_order():
    profile = [Operator(name="aten::old", base_calls=0, head_calls=1, base_seconds=0, head_seconds=1)]
    text = said(result(-0.1, diagnosis(SYNC, OPERATOR), profile=profile))
    assert "Likely causes in net, the likeliest first." in text
    assert (
        "| `net/model.py:2` in `forward` (changed) | Host sync: `aten::item` | 0 → 1 | 0 → 1.2 |\n"
        "| `net/layers.py:7` | Operator: `aten::mm` | 4 → 6 | – |"
    ) in text
    assert "aten::old" not in text
    assert "aten::old" in said(result(-0.1, diagnosis(), profile=profile))


def test_on_a_pass_a_sync_is_shown_and_mere_operators_are_folded():
    assert "<details>" not in said(result(0, diagnosis(SYNC)))
    assert "What grew in net." in said(result(0, diagnosis(SYNC)))
    assert "aten::mm" in said(result(0, diagnosis(OPERATOR))).partition("<details>")[2]


def test_an_accepted_slowdown_keeps_its_counts_and_drops_its_causes():
    text = said(result(-0.1, diagnosis(SYNC, head={"host_syncs": 1})), accepted_by="cy")
    assert "1 new host sync a step" in text
    assert "aten::item" not in text


def test_several_benchmarks_share_one_table_with_each_ones_first_cause_on_top():
    text = said(result(-0.1, *(diagnosis(SYNC, OPERATOR, metric=f"m{n}", head={"host_syncs": 1}) for n in range(4))))
    rows = [line.split(" | ") for line in text.splitlines() if "`net/" in line]
    assert [(row[0][-2:], row[2][:4]) for row in rows] == [*((f"m{n}", "Host") for n in range(4)), ("m0", "Oper")]
    assert text.count("1 new host sync") == 3
    assert "also differ in 1 more metric." in text


def test_the_json_of_a_local_comparison_has_the_counts_and_causes():
    (found,) = comparison_record(result(0, diagnosis(SYNC, head={"host_syncs": 1}, stacks=STACKS)))["diagnoses"]
    assert (found["head"]["host_syncs"], found["causes"][0]["location"]["line"]) == (1, 2)
    assert "stacks" not in found
