"""Changes labels, and records which of them are the bot's own."""

from collections.abc import Iterable, Mapping

from bot.github.writes import Writes
from bot.model.effects import Relabel
from bot.model.labels import folded
from bot.model.ledger import Mark
from bot.rules.label_plan import LabelPlan
from bot.store.ledgers import LedgerStore


class Labeller:
    def __init__(self, writes: Writes, books: LedgerStore, labels: Iterable[str], plan: LabelPlan) -> None:
        self._writes = writes
        self._books = books
        self._labels = set(map(folded, labels))
        self._plan = plan

    def follow_plan(self, marks: Mapping[str, Mark]) -> None:
        plan = self._plan
        if plan.add:
            self._books.save_label_marks({**marks, **plan.marks, **dict.fromkeys(map(folded, plan.add), Mark.ADDING)})
        self._change(plan.add, plan.remove)
        if plan.add or plan.marks != marks:
            self._books.save_label_marks(plan.marks)

    def obey(self, command: Relabel) -> None:
        """A command does not change a label that the rules would change straight back."""
        kept, dropped = set(map(folded, self._plan.add)), set(map(folded, self._plan.remove))
        self._change(
            (name for name in command.add if folded(name) not in dropped),
            (name for name in command.remove if folded(name) not in kept),
        )

    def _change(self, add: Iterable[str], remove: Iterable[str]) -> None:
        for name in remove:
            if folded(name) in self._labels:
                self._writes.remove_label(name)
                self._labels.remove(folded(name))
        if missing := [name for name in add if folded(name) not in self._labels]:
            self._writes.add_labels(missing)
            self._labels.update(map(folded, missing))
