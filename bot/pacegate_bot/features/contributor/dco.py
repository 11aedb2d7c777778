"""Requires a Developer Certificate of Origin (DCO) sign-off for each commit, in its own message or a later commit's."""

import re
import unicodedata
from collections.abc import Iterator

from pacegate_bot.features.contributor import dco_text as say
from pacegate_bot.features.contributor.identities import account_at, as_named, is_same_address
from pacegate_bot.features.contributor.trailers import SIGNED_OFF, Named, named, people_in
from pacegate_bot.model.commits import Commit
from pacegate_bot.model.decision import ChecklistItem, Decision, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.rules.named_checks import DCO, decision_for
from pacegate_bot.settings.cla_dco import DcoConfig

# The statement in a remediation commit, worded as other DCO checks expect it.
_REMEDIATION = re.compile(
    r"^(?:On behalf of (?P<author>[^<\n]*<[^>\n]*>), )?I, (?P<speaker>[^<\n]*<[^>\n]*>), "
    r"hereby add my Signed-off-by to this commit: (?P<sha>[0-9a-f]{40,64})\b",
    re.IGNORECASE | re.MULTILINE,
)


def _author_and_committer(commit: Commit) -> list[Named]:
    return [as_named(each) for each in (commit.author, commit.committer) if each]


def _is_one_of(context: RuleContext, person: Named, people: list[Named]) -> bool:
    def plain(name: str) -> str:
        return " ".join(unicodedata.normalize("NFC", name).casefold().split()).strip(".,:;\"'")  # as git trims a name

    has_name = plain(person.name) in {plain(each.name) for each in people}
    return has_name and any(is_same_address(context, person.address, each.address) for each in people)


def _is_signed_off(context: RuleContext, commit: Commit) -> bool:
    people = _author_and_committer(commit)
    return any(_is_one_of(context, each, people) for each in people_in(commit.message, SIGNED_OFF))


def _is_exempt(context: RuleContext, commit: Commit) -> bool:
    """Whether the commit needs no sign-off: it is a merge, or a GitHub App wrote it."""
    account = account_at(context, as_named(commit.author).address)
    return len(commit.parents) > 1 or bool(account and context.person(account.login).is_bot)


def _remediated(context: RuleContext, config: DcoConfig) -> Iterator[str]:
    commits = {each.sha: each for each in context.change.commits}
    for remediation in commits.values():
        for statement in _REMEDIATION.finditer(remediation.message):
            signer, commit = named(statement["speaker"]), commits.get(statement["sha"].lower())
            author = named(statement["author"]) if statement["author"] and config.on_behalf else signer
            is_in_own_name = _is_one_of(context, signer, _author_and_committer(remediation))
            if commit and is_in_own_name and _is_one_of(context, author, _author_and_committer(commit)):
                yield commit.sha


def unsigned_commits(context: RuleContext) -> list[Commit]:
    if (config := context.config.dco) is None:
        return []
    remediated = set(_remediated(context, config)) if config.remediation else set()
    commits = (each for each in context.change.commits if each.sha not in remediated)
    return [each for each in commits if not _is_exempt(context, each) and not _is_signed_off(context, each)]


def _rebase_start(context: RuleContext, first: Commit) -> str | None:
    """Return where `git rebase --signoff` must start, or None to amend. After a merge, that is the merged base."""
    commits = context.change.commits
    if first is commits[-1]:
        return None
    if all(len(each.parents) < 2 for each in commits):
        return next(iter(first.parents), "--root")
    own = {each.sha for each in commits}
    return next((sha for each in reversed(commits) for sha in reversed(each.parents) if sha not in own), "--root")


def rule(context: RuleContext) -> Decision:
    if (config := context.config.dco) is None:
        return Decision()
    commits, how = unsigned_commits(context), None
    if commits:
        unsigned = [(each, list(map(str, people_in(each.message, SIGNED_OFF)))) for each in commits]
        how = say.explanation(unsigned, _rebase_start(context, commits[0]), config.remediation)
    requirement = from_author(say.requirement(len(commits)), say.action(len(commits)), is_failure=True)
    return decision_for(context, DCO, ChecklistItem(say.TITLE, how), say.headline(len(commits)), requirement)


FEATURE = Feature(rule=rule)
