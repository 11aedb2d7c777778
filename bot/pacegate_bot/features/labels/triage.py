"""The triage commands /lifecycle, /help and /good-first-issue, which set labels as Prow's do."""

from functools import partial

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.labels.permissions import restriction
from pacegate_bot.model.effects import Comment, Relabel
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

_PULLS_DO_NOT_FREEZE = "only an issue can be frozen. `/hold` keeps a pull request from merging."
_ONLY_ON_ISSUES = "this invites contributors, on issues only. For the list of commands, comment `@pacegate help`."

_STAGES = ("active", "frozen", "stale", "rotten")
_HELP_WANTED, _GOOD_FIRST = "help wanted", "good first issue"
_TriageCommand = partial(Command, who="Anyone", on_issues=True, reads_access=False)

LIFECYCLE = _TriageCommand(
    id="lifecycle",
    usage="/lifecycle active|frozen|stale|rotten",
    does="Sets the `lifecycle/…` label, and `/remove-lifecycle` removes it. Only issues can be `frozen`.",
    forms=(f"/(remove-)?lifecycle (?P<argument>{'|'.join(_STAGES)})",),
    also=("/remove-lifecycle",),
    when_closed=True,
)
HELP = _TriageCommand(
    id="help-wanted",
    usage="/help",
    does="Labels an issue `help wanted`. `/remove-help` removes that and `good first issue`.",
    forms=("/(remove-)?help",),
    also=("/remove-help",),
)
GOOD_FIRST = _TriageCommand(
    id="good-first-issue",
    usage="/good-first-issue",
    does="Labels an issue `good first issue` and `help wanted`. `/remove-good-first-issue` removes the first.",
    forms=("/(remove-)?good-first-issue",),
    also=("/remove-good-first-issue",),
)


def lifecycle(context: RuleContext, invocation: Invocation) -> Outcome:
    stage = invocation.argument.lower()
    name = f"lifecycle/{stage}"
    if _removes(invocation):
        return _relabel(context, invocation, Relabel(remove=(name,)))
    if stage == "frozen" and context.snapshot.pull:
        return refuse(_PULLS_DO_NOT_FREEZE)
    others = (other for each in _STAGES if each != stage and context.has_label(other := f"lifecycle/{each}"))
    return _relabel(context, invocation, Relabel(add=(name,), remove=tuple(others)))


def invite(context: RuleContext, invocation: Invocation) -> Outcome:
    if context.snapshot.pull:
        return refuse(_ONLY_ON_ISSUES)
    is_for_newcomers = invocation.call.name.endswith("good-first-issue")
    if _removes(invocation):
        removed = (_GOOD_FIRST,) if is_for_newcomers else (_GOOD_FIRST, _HELP_WANTED)
        return _relabel(context, invocation, Relabel(remove=removed))
    names = (_GOOD_FIRST, _HELP_WANTED) if is_for_newcomers else (_HELP_WANTED,)
    guidance = () if context.has_label(names[0]) else (Comment(_invitation(is_for_newcomers)),)
    return _relabel(context, invocation, Relabel(add=names), *guidance)


def _removes(invocation: Invocation) -> bool:
    return invocation.call.name.startswith("/remove-")


def _relabel(context: RuleContext, invocation: Invocation, change: Relabel, *comments: Comment) -> Outcome:
    reasons = (restriction(context, invocation.person, name) for name in (*change.add, *change.remove))
    return refuse(reason) if (reason := next(filter(None, reasons), None)) else Outcome(effects=(change, *comments))


def _invitation(is_for_newcomers: bool) -> str:
    who, undo = ("a first contribution", "good-first-issue") if is_for_newcomers else ("help from anyone", "help")
    return (
        f"This issue is open for {who}. To take it, comment `/assign`.\n\n"
        "Please make sure that it says what is wanted, where to start and whom to ask. "
        f"`/remove-{undo}` withdraws the invitation."
    )


FEATURE = Feature(commands={LIFECYCLE: lifecycle, HELP: invite, GOOD_FIRST: invite})
