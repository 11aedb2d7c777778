"""The contributor licence agreement: whoever opened the pull request or wrote any of it must be covered."""

from collections.abc import Iterable
from dataclasses import replace

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.ci import external_text
from pacegate_bot.features.ci.external_status import standings
from pacegate_bot.features.contributor import cla_text as say
from pacegate_bot.features.contributor.identities import Contributor, contributors
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.cla import Agreement, Signer
from pacegate_bot.model.effects import Sign
from pacegate_bot.model.facts import Account
from pacegate_bot.model.verdicts import ChecklistItem, Decision, Party, Requirement, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.named_checks import CLA, judged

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
    does="Asks GitHub again whose the commits' addresses are, and who belongs to a company that has signed.",
    who="Anyone",
    forms=("/check-cla",),
    reads_access=False,
)
COMMANDS = (SIGN, CHECK)


def agreement_of(situation: RuleContext) -> Agreement | None:
    config = situation.config.cla
    return config.agreement(situation.links.repository.owner) if config else None


def sign(situation: RuleContext, order: Invocation) -> Outcome:
    if (agreement := agreement_of(situation)) is None:
        return refuse(say.not_signed_here(situation.config.cla))
    if order.person.is_bot:
        return Outcome(accepted=False)
    if order.argument.lower() != agreement.version:  # the text may have changed since they read it
        return refuse(say.name_the_version(agreement))
    remark = order.remark
    signer = Signer(agreement.version, remark.author_id, remark.author, signed_at=remark.at, source=remark.url)
    return Outcome(answer=say.thanks(agreement), effects=(Sign(agreement, signer),))


def check(situation: RuleContext, order: Invocation) -> Outcome:
    if agreement_of(situation) is None:
        return refuse(say.not_signed_here(situation.config.cla))
    return Outcome(answer=say.checked([each.name for each in uncovered(situation, contributors(situation))]))


def _is_theirs(signer: Signer, person: Contributor) -> bool:
    """An account can list an address that is not its own, so a signature with an account stays that account's."""
    if person.account and (signer.account_id or signer.login):
        return person.account.is_same(Account(signer.login, signer.account_id))
    return signer.address in person.addresses


def _signed_versions(situation: RuleContext, person: Contributor) -> set[str]:
    return {each.version for each in situation.authorship.signers if _is_theirs(each, person)}


def uncovered(situation: RuleContext, people: Iterable[Contributor]) -> list[Contributor]:
    config = situation.config.cla

    def is_covered(person: Contributor) -> bool:
        login = person.account.login if person.account else ""
        is_this_bot = login == situation.bot_login and situation.person(login).is_bot
        # Anyone can commit under an allowed address, so that never covers whoever opens the pull request.
        names = [login, *(person.addresses if person.sha else ())]
        return (
            config is None
            or config.version in _signed_versions(situation, person)
            or login in situation.authorship.employees
            or any(map(config.allows, names))
            or is_this_bot
        )

    return [each for each in people if not is_covered(each)]


def _by_signatures(situation: RuleContext, agreement: Agreement) -> Decision:
    missing = uncovered(situation, contributors(situation))
    people = [
        say.Missing(each.name, each.sha, each.account is not None, bool(_signed_versions(situation, each)))
        for each in missing
    ]
    config, is_whole = situation.config.cla, situation.authorship.were_all_looked_up
    how = say.explanation(agreement, config, people, situation.links, is_whole) if config and missing else None
    need = from_author(say.need([each.name for each in missing]), say.deed(people), is_failure=True)
    if missing and all(each.account and situation.person(each.name).is_bot for each in missing):
        need = replace(need, party=Party.MAINTAINERS)
    headline = say.headline([each.name for each in missing])
    return judged(situation, CLA, ChecklistItem(say.TITLE, how), headline, need) | Decision(
        awaits_signature=bool(missing)
    )


def _by_status(situation: RuleContext, name: str) -> Decision:
    """A pull request's own workflows could report under any name."""
    theirs = (each for each in standings(situation) if not each.run or each.run.origin.endswith("_target"))
    found = [each.progress for each in theirs if name.lower() in map(str.lower, each.names)]
    progress = next((each for each in found or [Progress.MISSING] if each is not Progress.PASSED), Progress.PASSED)
    is_done = progress is Progress.PASSED or situation.override_of(name)
    party = Party.MACHINES if progress is Progress.MISSING else Party.AUTHOR  # some say "pending" for "not signed"
    need = Requirement(
        external_text.need(name, progress), progress.is_failure, party=party, deed=say.outside_deed(name)
    )
    task = ChecklistItem(say.TITLE, None if is_done else say.outside(name))
    return judged(situation, CLA, task, external_text.need(name, progress), need)


def rule(situation: RuleContext) -> Decision:
    if agreement := agreement_of(situation):
        return _by_signatures(situation, agreement)
    config = situation.config.cla
    return _by_status(situation, config.status) if config and config.status else Decision()


FEATURE = Feature(commands={SIGN: sign, CHECK: check}, rule=rule)
