"""Webhooks that arrive together share a commit."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pacegate_bot.store.batches import Batches
from tests.support.waiting import eventually


def test_those_who_come_during_a_commit_share_the_next_and_a_bad_one_fails_alone():
    commits, may_end = [], Event()

    def commit(items):
        commits.append(sorted(items))
        may_end.wait()
        return [12 // item for item in items]

    batches = Batches(commit)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batches.submit, 1)
        eventually(lambda: commits)
        two, bad, three = (pool.submit(batches.submit, item) for item in (2, 0, 3))
        eventually(lambda: len(batches._waiting) == 3)
        assert not first.done()
        may_end.set()

    assert commits[:2] == [[1], [0, 2, 3]]
    assert [each.result() for each in (first, two, three)] == [12, 6, 4]
    with pytest.raises(ZeroDivisionError):
        bad.result()
