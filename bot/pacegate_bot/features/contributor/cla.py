"""Requires a contributor licence agreement (CLA) from the person who opened a pull request and all who wrote it.

The bot either collects signatures itself, with /sign-cla, or waits for the check of an external CLA service.
"""

from collections.abc import Iterable
from dataclasses import replace

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.ci import external_text
from pacegate_bot.features.ci.external_status import external_states
from pacegate_bot.features.contributor import cla_text as say
from pacegate_bot.features.contributor.identities import Contributor, contributors
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.cla import Agreement, Signer
from pacegate_bot.model.decision import ChecklistDecision, ChecklistItem, Decision, Party, Requirement, from_author
from pacegate_bot.model.effects import Sign
from pacegate_bot.model.facts import Account
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.named_checks import CLA, decision_for

SIGN = Command(
    id="sign-cla",
    usage="/sign-cla VERSION",
    does="Signs that version of the contributor agreement, for all your pull requests.",
    who="Anyone, for themselves",
    forms=(r"/sign-cla( (?P<argument>\S+))?",),
    on_issues=True,
    when_closed=True,
    reads_access=False,
)
CHECK = Command(
    id="check-cla",
    usage="/check-cla",
    does="Checks the CLA again, after you have added an email address or shown your company on your account.",
    who="Anyone",
    forms=("/check-cla",),
    reads_access=False,
)
COMMANDS = (SIGN, CHECK)


def agreement_of(context: RuleContext) -> Agreement | None:
    config = context.config.cla
    return config.agreement(context.links.repository.owner) if config else None


def sign(context: RuleContext, invocation: Invocation) -> Outcome:
    if (agreement := agreement_of(context)) is None:
        return refuse(say.not_signed_here(context.config.cla))
    if invocation.person.is_bot:
        return Outcome(accepted=False)
    if invocation.argument.lower() != agreement.version:  # the text may have changed since they read it
        return refuse(say.name_the_version(agreement))
    comment = invocation.comment
    signer = Signer(agreement.version, comment.author_id, comment.author, signed_at=comment.at, source=comment.url)
    return Outcome(answer=say.thanks(agreement), effects=(Sign(agreement, signer),))


def check(context: RuleContext, invocation: Invocation) -> Outcome:
    if agreement_of(context) is None:
        return refuse(say.not_signed_here(context.config.cla))
    return Outcome(answer=say.checked([each.name for each in uncovered(context, contributors(context))]))


def _is_theirs(signer: Signer, person: Contributor) -> bool:
    """Whether a signature is this person's. Accounts are compared first: an account can list another's address."""
    if person.account and (signer.account_id or signer.login):
        return person.account.is_same(Account(signer.login, signer.account_id))
    return signer.address in person.addresses


def _signed_versions(context: RuleContext, person: Contributor) -> set[str]:
    return {each.version for each in context.authorship.signers if _is_theirs(each, person)}


def uncovered(context: RuleContext, people: Iterable[Contributor]) -> list[Contributor]:
    config = context.config.cla

    def is_covered(person: Contributor) -> bool:
        login = person.account.login if person.account else ""
        is_this_bot = login == context.bot_login and context.person(login).is_bot
        # Anyone can commit under an allowed address, so that never covers whoever opens the pull request.
        names = [login, *(person.addresses if person.sha else ())]
        return (
            config is None
            or config.version in _signed_versions(context, person)
            or login in context.authorship.employees
            or any(map(config.allows, names))
            or is_this_bot
        )

    return [each for each in people if not is_covered(each)]


def _by_signatures(context: RuleContext, agreement: Agreement) -> Decision:
    missing = uncovered(context, contributors(context))
    people = [
        say.Missing(each.name, each.sha, each.account is not None, bool(_signed_versions(context, each)))
        for each in missing
    ]
    config, is_whole = context.config.cla, context.authorship.were_all_looked_up
    how = say.explanation(agreement, config, people, context.links, is_whole) if config and missing else None
    requirement = from_author(say.requirement([each.name for each in missing]), say.action(people), is_failure=True)
    if missing and all(each.account and context.person(each.name).is_bot for each in missing):
        requirement = replace(requirement, party=Party.MAINTAINERS)
    headline = say.headline([each.name for each in missing])
    decision = decision_for(context, CLA, ChecklistItem(say.TITLE, how), headline, requirement)
    return decision | Decision(checklist=ChecklistDecision(awaits_signature=bool(missing)))


def _by_status(context: RuleContext, name: str) -> Decision:
    """Follow an external service's check. The pull request's own workflows are ignored: they could fake its name."""
    theirs = (each for each in external_states(context) if not each.run or each.run.origin.endswith("_target"))
    found = [each.progress for each in theirs if name.lower() in map(str.lower, each.names)]
    progress = next((each for each in found or [Progress.MISSING] if each is not Progress.PASSED), Progress.PASSED)
    is_done = progress is Progress.PASSED or context.override_of(name)
    party = Party.MACHINES if progress is Progress.MISSING else Party.AUTHOR  # some say "pending" for "not signed"
    what = external_text.requirement(name, progress)
    requirement = Requirement(what, progress.is_failure, party=party, action=say.external_action(name))
    task = ChecklistItem(say.TITLE, None if is_done else say.external_instructions(name))
    return decision_for(context, CLA, task, what, requirement)


def rule(context: RuleContext) -> Decision:
    if agreement := agreement_of(context):
        return _by_signatures(context, agreement)
    config = context.config.cla
    return _by_status(context, config.status) if config and config.status else Decision()


FEATURE = Feature(commands={SIGN: sign, CHECK: check}, rule=rule)
