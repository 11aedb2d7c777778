"""/override: lets an admin waive a job or an external check for a pull request."""

from collections.abc import Sequence
from functools import partial

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.features.ci import external
from pacegate_bot.messages.markdown import code, commit, plain, series
from pacegate_bot.messages.replies import ask_again
from pacegate_bot.model.builds import Override
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import Access
from pacegate_bot.rules import named_checks
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import OVERRIDE_CANCEL_ID, OVERRIDE_ID, OVERRIDE_STICKY_ID, name_and_reason
from pacegate_bot.settings.job_graph import family_of

_ADMINS_ONLY = "only an admin of the repository can override a job or a check."
_WRITERS_ONLY = "only someone with write access can withdraw an override."

_WHO = "Admins of the repository"

OVERRIDE = Command(
    id=OVERRIDE_ID,
    usage="/override NAME REASON",
    does="Waives a job or check for the current commit, even if the base moves. Quote a name that has spaces.",
    who=_WHO,
    forms=(rf"/override( (?P<argument>(?!{CANCEL_WORD}).*))?",),
)
STICKY = Command(
    id=OVERRIDE_STICKY_ID,
    usage="/override-sticky NAME REASON",
    does="Like `/override`, but also covers later commits.",
    who=_WHO,
    forms=(rf"/override-sticky( (?P<argument>(?!{CANCEL_WORD}).*))?",),
)
CANCEL = Command(
    id=OVERRIDE_CANCEL_ID,
    usage="/override cancel",
    does="Withdraws every override.",
    who="People with write access",
    forms=(rf"/override(-sticky)? {CANCEL_WORD}.*",),
    only_blocks=True,
    when_closed=True,
)


def override(context: RuleContext, invocation: Invocation, *, is_sticky: bool = False) -> Outcome:
    if invocation.person.access < Access.ADMIN:
        return refuse(_ADMINS_ONLY)
    word, reason = name_and_reason(invocation.argument)
    jobs = [*map(family_of, context.jobs), *context.jobs]
    names = [*jobs, *named_checks.names(context.config), *external.names(context)]
    if (name := next((each for each in names if each.lower() == word), None)) is None:
        return refuse(_unknown_name(word, list(dict.fromkeys(names))))
    if not reason:
        return refuse(f"give a reason, as in {code(f'/override {_typed(name)} its cluster is down')}.")
    if not is_sticky and not invocation.saw_head:
        return refuse(ask_again(context.pull.head_sha))
    record = _announcement(name, Override(invocation.person.login, reason, is_sticky), context.pull.head_sha)
    return Outcome(effects=(Comment(record),))


def cancel(context: RuleContext, invocation: Invocation) -> Outcome:
    return Outcome() if invocation.person.access >= Access.WRITE else refuse(_WRITERS_ONLY)


def _typed(name: str) -> str:
    return f'"{name}"' if " " in name else name


def _unknown_name(word: str, names: Sequence[str]) -> str:
    opening = f"there is no job or check {code(word)}" if word else "name a job or a check, and give a reason"
    return f"{opening}. This commit has {series((code(_typed(name)) for name in names), limit=30) or 'none'}."


def _announcement(name: str, override: Override, sha: str) -> str:
    for_one_commit = f"for commit {commit(sha)}, even if the base branch moves; a push ends the override"
    lifetime = "for this pull request, later commits included" if override.is_sticky else for_one_commit
    return (
        f"For the record: {code(override.by)} overrides {code(name)} {lifetime}. `/override cancel` withdraws it. "
        f"The reason: {plain(override.reason, 1000)}"
    )


FEATURE = Feature(commands={OVERRIDE: override, STICKY: partial(override, is_sticky=True), CANCEL: cancel})
