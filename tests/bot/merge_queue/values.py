"""Builds the merge queue's data for the tests of its pure parts. Pull request N has the head `hN`."""

from datetime import UTC, datetime, timedelta

from pacegate_bot.model.merge_queue import Batch, BatchGroup, BatchMember, QueueEntry, Speculation

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def entry(number, **fields):
    """A lower number has waited longer."""
    usual = {"head_sha": f"h{number}", "since": NOW + timedelta(minutes=number), "company": BatchGroup.TRUSTED}
    return QueueEntry(number, **usual | fields)


def batch(*numbers, jobs=(), **fields):
    return Batch("base", tuple(BatchMember(each, f"h{each}", f"tree{each}") for each in numbers), jobs, NOW, **fields)


def speculation(number, **fields):
    usual = {"base_sha": "future", "base_tree": "t", "tree": "merged", "after": 1, "slot": 1, "after_build": 10}
    return Speculation(number, f"h{number}", **usual | fields)


def numbers_of(entries):
    return [each.number for each in entries]
