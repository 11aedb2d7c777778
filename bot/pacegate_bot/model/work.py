"""The kinds of work that share the work queue."""

from enum import Enum, auto

from pacegate_bot.model.facts import BRANCH
from pacegate_bot.model.mail import MAIL_WORK
from pacegate_bot.model.merge_groups import WORK_PREFIX
from pacegate_bot.model.merge_queue import QUEUE


class WorkKind(Enum):
    PULL_OR_ISSUE = auto()
    DEFAULT_BRANCH = auto()
    MERGE_QUEUE = auto()
    MERGE_GROUP = auto()
    MAIL = auto()


_BY_PREFIX = {QUEUE: WorkKind.MERGE_QUEUE, WORK_PREFIX: WorkKind.MERGE_GROUP, MAIL_WORK: WorkKind.MAIL}


def kind_of(number: int, ref: str | None) -> WorkKind:
    """Derive a row's kind from its columns. Work that has no number on GitHub has a ref, such as `queue:main`."""
    if ref:
        return _BY_PREFIX[ref[: ref.index(":") + 1]]
    return WorkKind.DEFAULT_BRANCH if number == BRANCH else WorkKind.PULL_OR_ISSUE
