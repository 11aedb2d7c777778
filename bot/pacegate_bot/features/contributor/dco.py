"""The Developer Certificate of Origin: each commit is signed off, in itself or in a later one."""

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
from pacegate_bot.rules.named_checks import DCO, judged
from pacegate_bot.settings.cla_dco import DcoConfig

# The wording that other DCO checks know too.
_REMEDY = re.compile(
    r"^(?:On behalf of (?P<author>[^<\n]*<[^>\n]*>), )?I, (?P<speaker>[^<\n]*<[^>\n]*>), "
    r"hereby add my Signed-off-by to this commit: (?P<sha>[0-9a-f]{40,64})\b",
    re.IGNORECASE | re.MULTILINE,
)


def _makers(commit: Commit) -> list[Named]:
    return [as_named(each) for each in (commit.author, commit.committer) if each]


def _is_one_of(context: RuleContext, person: Named, people: list[Named]) -> bool:
    def plain(name: str) -> str:
        return " ".join(unicodedata.normalize("NFC", name).casefold().split()).strip(".,:;\"'")  # as git trims a name

    has_name = plain(person.name) in {plain(each.name) for each in people}
    return has_name and any(is_same_address(context, person.address, each.address) for each in people)


def _is_signed_off(context: RuleContext, commit: Commit) -> bool:
    return any(_is_one_of(context, each, _makers(commit)) for each in people_in(commit.message, SIGNED_OFF))


def _is_exempt(context: RuleContext, commit: Commit) -> bool:
    """A merge, and an App's commit."""
    account = account_at(context, as_named(commit.author).address)
    return len(commit.parents) > 1 or bool(account and context.person(account.login).is_bot)


def _remedied(context: RuleContext, config: DcoConfig) -> Iterator[str]:
    commits = {each.sha: each for each in context.change.commits}
    for remedy in commits.values():
        for statement in _REMEDY.finditer(remedy.message):
            speaker, commit = named(statement["speaker"]), commits.get(statement["sha"].lower())
            author = named(statement["author"]) if statement["author"] and config.on_behalf else speaker
            is_in_own_name = _is_one_of(context, speaker, _makers(remedy))
            if commit and is_in_own_name and _is_one_of(context, author, _makers(commit)):
                yield commit.sha


def lacking(context: RuleContext) -> list[Commit]:
    if (config := context.config.dco) is None:
        return []
    remedied = set(_remedied(context, config)) if config.remediation else set()
    commits = (each for each in context.change.commits if each.sha not in remedied)
    return [each for each in commits if not _is_exempt(context, each) and not _is_signed_off(context, each)]


def _rebase_start(context: RuleContext, first: Commit) -> str | None:
    """None if only the head lacks one. Past a merge of the base, a rebase must start from what was merged."""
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
    commits, how = lacking(context), None
    if commits:
        faults = [(each, list(map(str, people_in(each.message, SIGNED_OFF)))) for each in commits]
        how = say.explanation(faults, _rebase_start(context, commits[0]), config.remediation)
    requirement = from_author(say.need(len(commits)), say.deed(len(commits)), is_failure=True)
    return judged(context, DCO, ChecklistItem(say.TITLE, how), say.headline(len(commits)), requirement)


FEATURE = Feature(rule=rule)
