"""Commands that add and remove labels: /label, families such as /kind and /area, and `@pacegate add`."""

import difflib
from collections.abc import Iterable, Sequence
from functools import partial

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.labels import text as say
from pacegate_bot.features.labels.permissions import is_protected, refusal_reason
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.facts import Lookup
from pacegate_bot.model.labels import normalized
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.settings.labels import FAMILIES, LabelsConfig

_NAMES = "( (?P<argument>.*))?"
_LabelCommand = partial(
    Command, who="Anyone", on_issues=True, when_closed=True, looks_up=Lookup.LABELS, reads_access=False
)


def _family_command(families: Sequence[str]) -> Command:
    first, *others = families
    return _LabelCommand(
        id="label-family",
        usage=f"/{first} NAME…",
        does=say.family_help(first, others),
        forms=(f"/(remove-)?({'|'.join(families)}){_NAMES}",),
        also=(*(f"/{each}" for each in others), *(f"/remove-{each}" for each in families)),
    )


LABEL = _LabelCommand(
    id="label",
    usage="/label NAME, NAME",
    does="Adds labels that already exist in the repository. `/remove-label` removes them.",
    forms=(f"/(remove-)?label{_NAMES}",),
    also=("/remove-label",),
)
FAMILY = _family_command(FAMILIES)
MENTION = _LabelCommand(
    id="label-mention",
    usage="@pacegate add [NAME, NAME]",
    does="Adds labels, and works anywhere in a line. `remove` removes them, and `update` replaces all labels.",
    forms=(r"@pacegate (add|remove|update) \[(?P<argument>.*)\]",),
    also=("@pacegate remove", "@pacegate update"),
)


def own_families(config: LabelsConfig) -> list[Command]:
    families = [each for each in config.families if each not in FAMILIES]
    return [_family_command(families)] if families else []


def label(context: RuleContext, invocation: Invocation) -> Outcome:
    return _add_or_remove(context, invocation, _split(context, invocation.argument, prefix=""))


def family(context: RuleContext, invocation: Invocation) -> Outcome:
    prefix = invocation.call.name.removeprefix("/").removeprefix("remove-") + "/"
    return _add_or_remove(context, invocation, _split(context, invocation.argument, prefix))


def mention(context: RuleContext, invocation: Invocation) -> Outcome:
    names = _split_on_commas(invocation.argument)
    if not invocation.call.name.endswith("update"):
        return _add_or_remove(context, invocation, names)
    wanted, errors = _resolve(context, invocation, names)
    if errors:
        return refuse(say.joined([*errors, say.NOTHING_CHANGED]))
    # Remove every other label, present or not, because an earlier command may be about to add one.
    others = (
        name
        for name in context.lookups.labels
        if name not in wanted and not refusal_reason(context, invocation.person, name)
    )
    return Outcome(effects=(Relabel(add=wanted, remove=tuple(others)),))


def _split_on_commas(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip().strip("\"'"))]


def _split(context: RuleContext, text: str, prefix: str) -> list[str]:
    """Split the argument into names. The repository's labels show that `Feature request` is one and `bug docs` two."""
    known = {normalized(name) for name in context.lookups.labels}

    def full(name: str) -> str:
        return name if name.lower().startswith(prefix) else prefix + name

    names = []
    for part in [text] if normalized(full(text)) in known else _split_on_commas(text):
        words = [full(word) for word in part.split()]
        is_list = normalized(full(part)) not in known and (prefix or all(normalized(word) in known for word in words))
        names += words if is_list else [full(part)]
    return names


def _resolve(context: RuleContext, invocation: Invocation, names: Iterable[str]) -> tuple[tuple[str, ...], list[str]]:
    """Return the labels that this person may change, as the repository spells them, and errors for the rest."""
    known, person = {normalized(name): name for name in context.lookups.labels}, invocation.person
    found, errors = [], []
    for name in names:
        if normalized(name) in known or is_protected(name):
            reason = refusal_reason(context, person, name)
            errors.append(reason) if reason else found.append(known[normalized(name)])
        elif len(errors) < say.ERROR_LIMIT:
            settable = [key for key in known if known[key] not in found and not refusal_reason(context, person, key)]
            errors.append(say.unknown(name, [known[match] for match in _nearest(normalized(name), settable)]))
    return tuple(dict.fromkeys(found)), errors


def _nearest(name: str, settable: Sequence[str]) -> list[str]:
    same_ending = [each for each in settable if each.rpartition("/")[2] == name.rpartition("/")[2]]
    return list(dict.fromkeys([*same_ending, *difflib.get_close_matches(name[:100], settable)]))[:3]


def _add_or_remove(context: RuleContext, invocation: Invocation, names: Sequence[str]) -> Outcome:
    if not names:
        return refuse(say.NONE_NAMED)
    found, errors = _resolve(context, invocation, names)
    removes = invocation.call.name.startswith(("/remove-", "@pacegate remove"))
    change = Relabel(remove=found) if removes else Relabel(add=found)
    answer, done = (say.joined(errors), ", ".join(found)) if errors else (None, "")
    return Outcome(accepted=bool(found), answer=answer, effects=(change,) if found else (), accepted_part=done)


FEATURE = Feature(commands={LABEL: label, FAMILY: family, MENTION: mention})
