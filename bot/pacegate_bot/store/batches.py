"""Lets threads that would queue for a commit share one."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Ticket(Generic[Item, Result]):
    result: Result

    def __init__(self, item: Item) -> None:
        self.item = item
        self.is_settled = False
        self.error: Exception | None = None
        self.bell = Lock()  # a bare lock is the cheapest way to wake one thread and no other
        self.bell.acquire()


class Batches(Generic[Item, Result]):
    """Whoever finds no commit under way makes the next, for all who have come meanwhile. Nobody waits for company."""

    def __init__(self, commit: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._commit = commit
        self._lock = Lock()
        self._waiting: list[_Ticket[Item, Result]] = []
        self._is_committing = False

    def submit(self, item: Item) -> Result:
        ticket: _Ticket[Item, Result] = _Ticket(item)
        with self._lock:
            self._waiting.append(ticket)
            must_wait, self._is_committing = self._is_committing, True
        if must_wait:
            ticket.bell.acquire()
        if not ticket.is_settled:
            self._commit_for_all()
        if ticket.error:
            raise ticket.error
        return ticket.result

    def _commit_for_all(self) -> None:
        with self._lock:
            batch, self._waiting = self._waiting, []
        self._settle(batch)
        for each in batch:
            each.is_settled = True
        with self._lock:
            next_to_commit, self._is_committing = self._waiting[:1], bool(self._waiting)
        for each in (*next_to_commit, *batch):
            each.bell.release()

    def _settle(self, batch: Sequence[_Ticket[Item, Result]]) -> None:
        try:
            for each, result in zip(batch, self._commit([each.item for each in batch]), strict=True):
                each.result = result
        except Exception as error:
            if len(batch) == 1:
                batch[0].error = error
            else:  # one bad item must not take the others with it
                for each in batch:
                    self._settle([each])
