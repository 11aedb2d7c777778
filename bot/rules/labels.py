"""Label commands, open to anyone, for every label that gates nothing."""

import difflib
from collections.abc import Iterable, Sequence
from functools import partial

from bot.commands.declaration import Command
from bot.messages import labels as say
from bot.model.effects import Relabel
from bot.model.verdicts import Need, Verdict
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation

_LabelCommand = partial(Command, who="Anyone", on_issues=True, when_closed=True, reads_labels=True, reads_access=False)
_NAMES = "( (?P<argument>.*))?"

LABEL = _LabelCommand(
    id="label",
    usage="/label NAME, NAME",
    does="Adds labels that the repository has. `/remove-label` removes them.",
    forms=(f"/(remove-)?label{_NAMES}",),
)
FAMILY = _LabelCommand(
    id="label-family",
    usage="/kind NAME…",
    does="Adds `kind/NAME`. `/area` and `/priority` work alike, and `/remove-kind` and so on remove.",
    forms=(f"/(remove-)?(kind|area|priority){_NAMES}",),
)
MENTION = _LabelCommand(
    id="label-mention",
    usage="@pacegate add [NAME, NAME]",
    does="Adds labels, from anywhere in a line. `remove` removes them; `update` makes them the whole set.",
    forms=(r"@pacegate (add|remove|update) \[(?P<argument>.*)\]",),
)


def label(situation: Situation, order: Order) -> Outcome:
    return _add_or_remove(situation, order, _split(situation, order.argument, prefix=""))


def family(situation: Situation, order: Order) -> Outcome:
    prefix = order.call.name.removeprefix("/").removeprefix("remove-") + "/"
    return _add_or_remove(situation, order, _split(situation, order.argument, prefix))


def mention(situation: Situation, order: Order) -> Outcome:
    names = _by_commas(order.argument)
    if not order.call.name.endswith("update"):
        return _add_or_remove(situation, order, names)
    wanted, complaints = _resolve(names, situation.repository_labels)
    if complaints:
        return refuse(say.in_one_answer([*complaints, say.NOTHING_CHANGED]))
    # Every other label is named, not only those present now: an earlier command may be about to add one.
    others = (name for name in situation.repository_labels if name not in wanted and not _instead_of(name))
    return Outcome(effects=(Relabel(add=wanted, remove=tuple(others)),))


def rule(situation: Situation) -> Verdict:
    blockers = sorted(name for name in situation.snapshot.labels if _blocks_merging(name))
    return Verdict(needs=tuple(Need(f"{name} lifted") for name in blockers))


def _blocks_merging(name: str) -> bool:
    return _fold(name).startswith("do-not-merge")


def _instead_of(name: str) -> str | None:
    """For a label that gates something, how it really is changed."""
    if _blocks_merging(name):
        return "Someone with triage access can change it in GitHub's sidebar."
    return {
        "lgtm": "A collaborator can use `/lgtm` or `/lgtm cancel`.",
        "approved": "An approver can use `/approve` or `/approve cancel`.",
        "ok-to-test": "A maintainer can use `/ok-to-test`.",
        "needs-ok-to-test": "A maintainer can use `/ok-to-test`.",
    }.get(_fold(name))


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def _by_commas(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip().strip("\"'"))]


def _split(situation: Situation, text: str, prefix: str) -> list[str]:
    """`Feature request` is one label and `bug docs` are two; the repository's labels tell which is meant."""
    known = {_fold(name) for name in situation.repository_labels}

    def full(name: str) -> str:
        return name if name.lower().startswith(prefix) else prefix + name

    names = []
    for part in [text] if _fold(full(text)) in known else _by_commas(text):
        words = [full(word) for word in part.split()]
        is_list = _fold(full(part)) not in known and (prefix or all(_fold(word) in known for word in words))
        names += words if is_list else [full(part)]
    return names


def _resolve(names: Iterable[str], labels: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    known = {_fold(name): name for name in labels}
    found, complaints = [], []
    for name in names:
        if instead := _instead_of(name):
            complaints.append(say.gating(name, instead))
        elif _fold(name) in known:
            found.append(known[_fold(name)])
        elif len(complaints) < say.COMPLAINT_LIMIT:
            complaints.append(say.unknown(name, [known[match] for match in _nearest(_fold(name), known)]))
    return tuple(dict.fromkeys(found)), complaints


def _nearest(name: str, known: Iterable[str]) -> list[str]:
    settable = [each for each in known if not _instead_of(each)]
    same_ending = [each for each in settable if each.rpartition("/")[2] == name.rpartition("/")[2]]
    return list(dict.fromkeys([*same_ending, *difflib.get_close_matches(name[:100], settable)]))[:3]


def _add_or_remove(situation: Situation, order: Order, names: Sequence[str]) -> Outcome:
    if not names:
        return refuse(say.NONE_NAMED)
    found, complaints = _resolve(names, situation.repository_labels)
    change = Relabel(remove=found) if "remove" in order.call.name else Relabel(add=found)
    answer = say.in_one_answer(complaints) if complaints else None
    return Outcome(accepted=bool(found), answer=answer, effects=(change,) if found else ())


FEATURE = Feature(commands={LABEL: label, FAMILY: family, MENTION: mention}, rule=rule)
