"""Requests reviews from the changed files' owners, once, counting those already asked and sparing the busy."""

from collections.abc import Iterator

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.review.assign import CC
from pacegate_bot.features.review.assign_text import NOBODY_LEFT_TO_ASK
from pacegate_bot.model.effects import RequestReviews
from pacegate_bot.model.facts import Lookup
from pacegate_bot.model.verdicts import Decision
from pacegate_bot.owners.files import Role, is_team
from pacegate_bot.owners.suggest import lot
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

_KEY = "review-requests"
_GITHUBS_LIMIT = 15

AUTO_CC = Command(
    id="auto-cc",
    usage="/auto-cc",
    does="Tops up the review requests from OWNERS.",
    who="Anyone",
    forms=("/auto-cc",),
    looks_up=Lookup.REVIEW_LOAD,
    reads_access=False,
)


def auto_cc(situation: RuleContext, order: Invocation) -> Outcome:
    if names := _choose(situation, max(situation.config.review_requests.count, 1)):
        return Outcome(effects=(RequestReviews(add=names),))
    return refuse(NOBODY_LEFT_TO_ASK)


def _is_due(situation: RuleContext) -> bool:
    config, ledger = situation.config.review_requests, situation.ledger
    ignored = {name.removesuffix("[bot]") for name in config.ignore_authors}
    return (
        config.count > 0
        and situation.policy.owners.has_owners_files  # GitHub itself asks the owners in CODEOWNERS
        and _KEY not in ledger.effect_keys
        and ledger.quiet_since is None
        and not (config.ignore_drafts and situation.pull.is_draft)
        and situation.author.login.removesuffix("[bot]") not in ignored
    )


def rule(situation: RuleContext) -> Decision:
    if not _is_due(situation):
        return Decision()
    description = situation.snapshot.description.key
    has_chosen = any(entry.remark_key == description for entry in situation.ledger.history(CC.id))
    names = _choose(situation, 0 if has_chosen else situation.config.review_requests.count)
    return Decision(effects={_KEY: RequestReviews(add=names, reports_refusal=False)})


def _choose(situation: RuleContext, count: int) -> tuple[str, ...]:
    """One reviewer for each owning directory, then more up to `count`, then the required ones."""
    config, asked = situation.config.review_requests, _already_asked(situation)
    load, seed = situation.lookups.review_load, situation.snapshot.number
    available = situation.roster.access.keys() - {situation.author.login}
    chosen: list[str] = []
    taken = len(asked) + situation.pull.requested_teams

    def take_least_busy(pool: frozenset[str]) -> bool:
        free = pool & available - asked - set(chosen)
        chosen.extend(sorted(free, key=lambda login: (load.get(login, 0), lot(seed, login)))[:1])
        return bool(free)

    areas = sorted(situation.coverage.areas(Role.REVIEWERS), key=lambda area: -len(area.paths))
    for nearest in (area.ownership.levels[0].people for area in areas if area.ownership.levels and count):
        if nearest.isdisjoint({*asked, *chosen}):
            take_least_busy(nearest)
    for pool in _pools(situation):
        while taken + len(chosen) < count and take_least_busy(pool):
            pass
    required = situation.coverage.everyone(Role.REQUIRED_REVIEWERS) - asked
    required = frozenset(name for name in required if is_team(name) or name in available)
    room = min(config.max_count or _GITHUBS_LIMIT, _GITHUBS_LIMIT - len(required)) - taken
    return tuple(sorted({*chosen[: max(room, 0)], *required}))


def _pools(situation: RuleContext) -> Iterator[frozenset[str]]:
    """The nearest reviewers, then all; then approvers likewise."""
    for role in (Role.REVIEWERS, *(() if situation.config.review_requests.exclude_approvers else (Role.APPROVERS,))):
        levels = (area.ownership.levels for area in situation.coverage.areas(role))
        yield frozenset().union(*(each[0].people for each in levels if each))
        yield situation.coverage.everyone(role)


def _already_asked(situation: RuleContext) -> set[str]:
    """A request vanishes once it is answered, so those who have reviewed count too, unless they only passed by."""
    reviewers = {remark.author for remark in situation.snapshot.remarks if remark.review_state}
    return {*situation.pull.requested, *reviewers & situation.roster.access.keys()} - {situation.author.login}


FEATURE = Feature(
    commands={AUTO_CC: auto_cc},
    rule=rule,
    looks_up=lambda situation: Lookup.REVIEW_LOAD if _is_due(situation) else None,
)
