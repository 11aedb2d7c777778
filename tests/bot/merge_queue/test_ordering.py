"""The order of the merge queue, the choice of batches, bisection, and the position that a status shows."""

from dataclasses import replace

import pytest

from pacegate_bot.merge_queue import ordering
from pacegate_bot.model.facts import Blocker
from pacegate_bot.model.merge_queue import BatchGroup, Ejection, Position, Queue, Stage
from tests.bot.merge_queue.values import batch, entry, numbers_of, speculation

EJECTED = Queue(aside={1: Ejection("h1", 0, "it failed")})


@pytest.mark.parametrize(
    ("queue", "entries", "expected"),
    [
        pytest.param(Queue(), [entry(3), entry(1), entry(2)], [1, 2, 3], id="oldest first"),
        pytest.param(Queue(), [entry(1), entry(2, priority=1), entry(3, priority=2)], [3, 2, 1], id="priority"),
        pytest.param(EJECTED, [entry(1), entry(2)], [2], id="ejected"),
        pytest.param(EJECTED, [entry(1, head_sha="new"), entry(2)], [1, 2], id="back after a push"),
        pytest.param(EJECTED, [entry(1, requeues=1), entry(2)], [1, 2], id="back after /requeue"),
        pytest.param(
            Queue(trial=batch(2), speculations=(speculation(3),)),
            [entry(1), entry(2), entry(3), entry(4, priority=1)],
            [4, 2, 3, 1],
            id="only a higher priority overtakes speculative builds",
        ),
    ],
)
def test_the_order(queue, entries, expected):
    assert numbers_of(ordering.in_order(queue, entries)) == expected


@pytest.mark.parametrize(
    ("suspects", "queued", "expected"),
    [
        pytest.param([], [], [], id="empty"),
        pytest.param([], [entry(each) for each in range(1, 6)], [1, 2, 3], id="up to the size"),
        pytest.param([], [entry(1, company=BatchGroup.ALONE), entry(2, company=BatchGroup.ALONE)], [1], id="alone"),
        pytest.param([], [entry(1), entry(2, company=BatchGroup.UNTRUSTED), entry(3)], [1, 3], id="one group"),
        pytest.param([], [entry(1, priority=1), entry(2)], [1], id="one priority"),
        pytest.param([2, 3, 4, 5], [entry(each) for each in range(1, 6)], [2, 3], id="half of the suspects"),
        pytest.param([2], [entry(1), entry(2), entry(3)], [2], id="the last suspect"),
        pytest.param([2, 3], [entry(1, priority=1), entry(2), entry(3)], [1], id="priority before suspects"),
    ],
)
def test_the_next_batch(suspects, queued, expected):
    queue = Queue(suspects={each: f"h{each}" for each in suspects})
    assert numbers_of(ordering.next_batch(queue, queued, 3)) == expected


@pytest.mark.parametrize(
    ("count", "bad", "expected"),
    [
        (4, set(), "1234"),
        (1, {1}, "1 1"),
        (4, {1}, "1234 12 1 234"),
        (4, {3}, "1234 12 3 4"),
        (4, {4}, "1234 12 3 4"),
        (4, {2, 3}, "1234 12 1 2 34 3 4"),
        (8, {6}, "12345678 1234 56 5 6 78"),
    ],
)
def test_bisection_ejects_exactly_the_pull_requests_that_fail(count, bad, expected):
    queue, entries, tested = Queue(), [entry(each + 1) for each in range(count)], []
    while queued := ordering.in_order(queue, entries):
        queue = ordering.without_stale_suspects(queue, queued)
        chosen = numbers_of(ordering.next_batch(queue, queued, 8))
        tested.append("".join(map(str, chosen)))
        assert len(tested) < 20
        if bad.intersection(chosen):
            queue = ordering.after_failure(queue, batch(*chosen), queued, "it failed", is_final=False)
        else:
            entries = [each for each in entries if each.number not in chosen]
            queue = replace(queue, suspects={key: head for key, head in queue.suspects.items() if key not in chosen})
    assert (" ".join(tested), set(queue.aside)) == (expected, bad)


@pytest.mark.parametrize(("members", "ejected"), [([1], {1: Ejection("h1", 0, "too slow")}), ([1, 2], {})])
def test_a_final_failure_ejects_at_once_but_only_a_single_pull_request(members, ejected):
    failed = batch(*members)
    queue = ordering.after_failure(Queue(trial=failed), failed, [entry(1), entry(2)], "too slow", is_final=True)
    assert (queue.aside, queue.trial) == (ejected, None)


@pytest.mark.parametrize(
    ("queued", "goes_on"),
    [([entry(1), entry(2), entry(3)], True), ([entry(1)], False), ([entry(1), entry(2, head_sha="new")], False)],
)
def test_bisection_ends_when_a_suspect_leaves_or_changes(queued, goes_on):
    suspects = {1: "h1", 2: "h2"}
    assert ordering.without_stale_suspects(Queue(suspects=suspects), queued).suspects == (suspects if goes_on else {})


@pytest.mark.parametrize(
    ("second", "size", "expected"),
    [
        (entry(2, jobs=("unit",)), 2, True),
        (entry(2), 1, False),
        (entry(3), 2, False),
        (entry(2, head_sha="new"), 2, False),
        (entry(2, jobs=("e2e",)), 2, False),
        (entry(2, company=BatchGroup.UNTRUSTED), 2, False),
    ],
)
def test_a_batch_stays_valid_while_its_members_could_form_it_again(second, size, expected):
    assert ordering.is_still_valid(batch(1, 2, jobs=("unit",)), [entry(1), second], size) is expected


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ([], None),
        (["Stop"], 1),
        (["branch:v1 is broken"], None),
        (["branch:main-2"], None),
        (["Broken [Branch:v1, branch:main]."], 1),
        (["branch:v1", "Stop", "branch:main"], 2),
    ],
)
def test_the_oldest_issue_that_names_the_branch_or_none_freezes_it(titles, expected):
    blockers = [Blocker(number, title) for number, title in enumerate(titles, 1)]
    assert ordering.blocking_issue("main", reversed(blockers)) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"line": ()}, Position(Stage.JOINING)),
        ({}, Position(Stage.WAITING, 2)),
        ({"line": (*range(3, 9), 2)}, Position(Stage.WAITING, 10)),
        ({"suspects": {2: "h2"}}, Position(Stage.BISECTING, 2)),
        ({"stranded": {2: ("gpu",)}}, Position(Stage.NO_RUNNER, jobs=("gpu",))),
        ({"blocked_by": 9}, Position(Stage.FROZEN, related=(9,))),
        ({"speculations": (speculation(2),)}, Position(Stage.WAITING, 2)),
        ({"speculations": (speculation(2, jobs=("unit",)),)}, Position(Stage.SPECULATING, related=(1,))),
        ({"trial": batch(1, 2, has_passed=True)}, Position(Stage.TESTING, related=(1,))),
        ({"trial": batch(1, 2, has_passed=True, landed=("tip",))}, Position(Stage.MERGING)),
    ],
)
def test_the_position(fields, expected):
    assert Queue(**{"line": (1, 2)} | fields).position_of(2) == expected
