"""Changes labels, and records which of them are the bot's own."""

from collections.abc import Iterable, Mapping

from pacegate_bot.features.labels.plan import LabelPlan
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.labels import normalized
from pacegate_bot.model.ledger import Mark
from pacegate_bot.store.ledgers import LedgerStore

_FEW = 10  # `update` names every other label of the repository, which are too many to try


class Labeller:
    """A snapshot can trail the bot's own last write, so it is not trusted to show that a change is needless."""

    def __init__(self, writes: Writes, ledger_store: LedgerStore, labels: Iterable[str], plan: LabelPlan) -> None:
        self._writes = writes
        self._ledger_store = ledger_store
        self._shown = set(map(normalized, labels))
        self._written: dict[str, bool] = {}  # in this pass: whether each is there now
        self._plan = plan

    def follow_plan(self, marks: Mapping[str, Mark]) -> None:
        plan = self._plan
        if plan.add:
            self._ledger_store.save_label_marks(
                {**marks, **plan.marks, **dict.fromkeys(map(normalized, plan.add), Mark.ADDING)}
            )
        self._change(plan.add, plan.remove)
        if plan.add or plan.marks != marks:
            self._ledger_store.save_label_marks(plan.marks)

    def obey(self, command: Relabel) -> None:
        """A command does not change a label that the rules would change straight back."""
        kept, dropped = set(map(normalized, self._plan.add)), set(map(normalized, self._plan.remove))
        remove = [name for name in command.remove if normalized(name) not in kept]
        if len(remove) > _FEW:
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
