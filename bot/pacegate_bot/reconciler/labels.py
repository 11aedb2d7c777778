"""Adds and removes labels, and records which of them the bot added."""

from collections.abc import Iterable, Mapping

from pacegate_bot.features.labels.plan import LabelPlan
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.labels import normalized
from pacegate_bot.model.ledger import LabelOwner
from pacegate_bot.store.ledgers import LedgerStore

_MAX_BLIND_REMOVALS = 10  # `@pacegate update` removes every other label of the repository, too many to try one by one


class Labeller:
    """Writes one reconcile's label changes, even if they look needless: a snapshot can predate our last write."""

    def __init__(self, writes: Writes, ledger_store: LedgerStore, labels: Iterable[str], plan: LabelPlan) -> None:
        self._writes = writes
        self._ledger_store = ledger_store
        self._shown = set(map(normalized, labels))
        self._written: dict[str, bool] = {}  # changed in this reconcile: whether each label is now present
        self._plan = plan

    def follow_plan(self, marks: Mapping[str, LabelOwner]) -> None:
        plan = self._plan
        if plan.add:
            adding = dict.fromkeys(map(normalized, plan.add), LabelOwner.ADDING)
            self._ledger_store.save_label_marks({**marks, **plan.marks, **adding})
        self._change(plan.add, plan.remove)
        if plan.add or plan.marks != marks:
            self._ledger_store.save_label_marks(plan.marks)

    def apply(self, command: Relabel) -> None:
        """Apply a label command, except for changes that the rules would undo at once."""
        kept, dropped = set(map(normalized, self._plan.add)), set(map(normalized, self._plan.remove))
        remove = [name for name in command.remove if normalized(name) not in kept]
        if len(remove) > _MAX_BLIND_REMOVALS:
            remove = [name for name in remove if normalized(name) in self._shown or normalized(name) in self._written]
        self._change((name for name in command.add if normalized(name) not in dropped), remove)

    def _change(self, add: Iterable[str], remove: Iterable[str]) -> None:
        for name in remove:
            if self._written.get(normalized(name), True):
                self._writes.remove_label(name)
                self._written[normalized(name)] = False
        if missing := [name for name in add if not self._written.get(normalized(name))]:
            self._writes.add_labels(missing)
            self._written |= dict.fromkeys(map(normalized, missing), True)
