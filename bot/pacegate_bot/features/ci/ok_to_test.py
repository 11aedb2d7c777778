"""/ok-to-test: an untrusted pull request's code runs only after a trusted person has checked it.

The grant covers one commit, unless `builds.ok_to_test` is `pull_request`. A push can race the comment, so the command
is refused unless it was written after the bot first saw the head, or gives the head's full SHA.
"""

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.features.ci import ok_to_test_text as say
from pacegate_bot.features.ci.external_status import awaits_approval
from pacegate_bot.messages import actions
from pacegate_bot.messages.replies import ask_again
from pacegate_bot.model.decision import (
    ChecklistDecision,
    ChecklistItem,
    Decision,
    LabelIntent,
    Requirement,
    RequirementKind,
)
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.labels import NEEDS_OK_TO_TEST, OK_TO_TEST
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

OK_TO_TEST_REQUIREMENT = Requirement("/ok-to-test", action=actions.ALLOW, kind=RequirementKind.OK_TO_TEST)

_WHO = "People with write access and members"

ALLOW = Command(
    id="ok-to-test",
    usage="/ok-to-test [SHA]",
    does="Allows jobs and waiting workflows to run on the current commit of an untrusted pull request.",
    who=_WHO,
    forms=("/ok-to-test( (?P<argument>[0-9a-f]{7,40}))?",),
)
CANCEL = Command(
    id="ok-to-test-cancel",
    usage="/ok-to-test cancel",
    does="Withdraws `/ok-to-test`, and cancels the build.",
    who=_WHO,
    forms=(rf"/ok-to-test {CANCEL_WORD}.*",),
    only_blocks=True,
    when_closed=True,
)


def may_run(context: RuleContext) -> bool:
    if context.is_trusted_work:
        return True
    history, head = context.grant_history(ALLOW.id, CANCEL.id), context.ledger.head
    if not history or (last := history[-1]).command != ALLOW.id:
        return False
    covers_head = context.ledger.is_for_this_commit(last) or last.argument.lower() == head.sha
    return covers_head or _covers_later_commits(context)


def _covers_later_commits(context: RuleContext) -> bool:
    return context.config.builds.ok_to_test == "pull_request"


def allow(context: RuleContext, invocation: Invocation) -> Outcome:
    sha, named = context.pull.head_sha, invocation.argument.lower()
    if not context.is_trusted(invocation.person):
        return refuse(say.NOT_TRUSTED)
    if context.is_trusted_work:
        return Outcome()
    if not sha.startswith(named):
        return refuse(say.wrong_commit(sha))
    # A short SHA can be forged in seconds, so refuse one that also matches an earlier head.
    if named and any(head.sha != sha and head.sha.startswith(named) for head in context.ledger.heads):
        return refuse(say.AMBIGUOUS)
    is_certain = invocation.saw_head or named == sha or _covers_later_commits(context)
    return Outcome() if is_certain else refuse(ask_again(sha))


def cancel(context: RuleContext, invocation: Invocation) -> Outcome:
    if not context.is_trusted(invocation.person):
        return refuse(say.NOT_TRUSTED)
    return refuse(say.ALREADY_TRUSTED) if context.is_trusted_work else Outcome()


def rule(context: RuleContext) -> Decision:
    is_allowed = may_run(context)
    is_other_bots = "/ok-to-test" in context.config.ignore_commands
    has_waiting_workflows = awaits_approval(context) and not is_other_bots
    labels = {NEEDS_OK_TO_TEST: LabelIntent.exactly_if(not is_allowed and (context.jobs or has_waiting_workflows))}
    if not context.is_trusted_work:
        labels[OK_TO_TEST] = LabelIntent.exactly_if(is_allowed)
    elif context.ledger.history(ALLOW.id):
        labels[OK_TO_TEST] = LabelIntent.ONCE  # a workflow may wait for it, whoever the author is
    if is_other_bots:
        labels = {}  # the other bot manages them
    waiting = [name for name in context.jobs_for("push", "before_merge") if not context.override_of(name)]
    if is_allowed or not (waiting or has_waiting_workflows):
        return Decision(labels=labels)
    head, ledger = context.ledger.head, context.ledger
    is_first = not ledger.builds and not any(key.startswith("ok-to-test-") for key in ledger.effect_keys)
    reviewers = context.suggest_reviewers()
    is_needed = has_waiting_workflows or any(not context.jobs[name].optional for name in waiting)
    requirements = (OK_TO_TEST_REQUIREMENT,) if is_needed else ()
    decision = Decision(requirements=requirements, labels=labels)
    if context.config.has_checklist and not ledger.history(ALLOW.id):  # after a first grant, use a comment
        item = ChecklistItem(say.TITLE, say.wait(head.sha, reviewers, bool(waiting)), is_authors=False)
        return decision | Decision(checklist=ChecklistDecision(items=(item,)))
    request = say.request(context.author.login, head.sha, reviewers, is_first, bool(waiting))
    return decision | Decision(effects={f"ok-to-test-{head.serial}": Comment(request)})


FEATURE = Feature(commands={ALLOW: allow, CANCEL: cancel}, rule=rule)
