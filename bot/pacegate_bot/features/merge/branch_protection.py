"""GitHub's branch protection and rulesets, which the bot obeys even where GitHub would let it bypass them."""

from collections.abc import Iterator

from pacegate_bot.features.ci import external_text
from pacegate_bot.features.ci.external import need_of, need_of_gone
from pacegate_bot.features.ci.external_status import is_gone, newest_reports
from pacegate_bot.features.merge import branch_protection_text as say
from pacegate_bot.messages import actions
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.builds import Job, State
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.facts import Access, ReviewState
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.model.protection import SIGNED, RequiredCheck, Rules
from pacegate_bot.model.verdicts import Party, Requirement, from_author
from pacegate_bot.rules import named_checks
from pacegate_bot.rules.context import RuleContext

_OPINIONS = (ReviewState.APPROVED, ReviewState.CHANGES_REQUESTED, ReviewState.DISMISSED)


def allowed_methods(situation: RuleContext) -> set[Method]:
    protection = situation.lookups.protection
    return set(protection.methods.intersection(*(each.methods for each in protection.rules)))


def needs(situation: RuleContext) -> list[Requirement]:
    """All but the bot's own status, the method and GitHub's queue. Neither /override nor the config lifts any."""
    protection = situation.lookups.protection
    found = [Requirement(external_text.permission_needed(protection.withheld))] if protection.withheld else []
    for rules in protection.rules:
        found += _of_the_branch(situation, rules)
        found += (need for check in rules.checks for need in _of_a_check(situation, rules, check))
        found += _of_reviews(situation, rules)
        found += (need for name in rules.unjudged for need in _of_another_rule(situation, rules, name))
    return list(dict.fromkeys(found))


def _unjudged(rules: Rules, what: str) -> Iterator[Requirement]:
    """Where GitHub holds the bot to a rule, its answer to the merge is the judgement."""
    if rules.can_bypass:
        yield Requirement(say.unjudged(what))


def _of_another_rule(situation: RuleContext, rules: Rules, name: str) -> Iterator[Requirement]:
    if name != SIGNED or not rules.can_bypass or situation.lookups.is_signed is None:
        yield from _unjudged(rules, say.rule(name))
    elif not situation.lookups.is_signed:
        yield from_author(say.SIGNED_COMMITS, say.SIGN)


def _of_the_branch(situation: RuleContext, rules: Rules) -> Iterator[Requirement]:
    if rules.is_locked:
        yield Requirement(say.UNLOCKED)
    if rules.is_strict and rules.checks and situation.change.is_behind:  # without a check, the setting does nothing
        yield from_author(say.UP_TO_DATE, actions.rebase(situation.pull.base_ref))
    if rules.needs_resolved_threads and situation.pull.unresolved_threads:
        yield Requirement(say.RESOLVED_THREADS)


def _of_a_check(situation: RuleContext, rules: Rules, check: RequiredCheck) -> Iterator[Requirement]:
    """A check run and a status that share the name must both pass."""
    ci, name = situation.pull.ci, check.name.lower()
    if name in (CONTEXT, *named_checks.check_names(situation.config)):  # their own rules say what they need
        return
    job = next((each for key, each in situation.current_jobs.items() if f"{CONTEXT}/{key.lower()}" == name), None)
    if is_own := name.startswith(f"{CONTEXT}/"):
        results = [_progress_of(job)] if job else []
    elif ci.withheld:
        yield Requirement(external_text.permission_needed(ci.withheld))
        return
    else:
        reports = [each for each in newest_reports(ci) if each.name.lower() == name]
        if check.app_id:
            reports = [each for each in reports if each.is_by_an_app and each.app_id in (None, check.app_id)]
            if reports and not any(each.app_id for each in reports):
                yield from _unjudged(rules, say.source_of(check.name))
        results = [each.progress for each in reports]
        if not results and is_gone(situation, name):  # GitHub does not remember that it passed
            yield need_of_gone(check.name, external_text.REQUIRED_AND_GONE)
            return
    for progress in results or [Progress.MISSING]:
        if progress is not Progress.PASSED:
            need = need_of(check.name, progress)
            # Whose turn it is for one of the bot's own jobs, the rule for builds knows better.
            yield Requirement(need.what, need.is_failure, job.name if job else None, Party.NOBODY) if is_own else need


def _progress_of(job: Job) -> Progress:
    """As its check shows it: an optional job's is neutral when it fails."""
    if job.state.is_active:
        return Progress.PENDING
    return Progress.PASSED if job.state is State.PASSED or job.spec.optional else Progress.FAILED


def _of_reviews(situation: RuleContext, rules: Rules) -> Iterator[Requirement]:
    """GitHub's decision can be absent although reviews are required, so they are counted here too."""
    if rules.approvals is None:
        return
    opinions, decision = _writers_opinions(situation), situation.pull.review_decision
    missing = rules.approvals - opinions.count(ReviewState.APPROVED)
    if ReviewState.CHANGES_REQUESTED in opinions or decision == "changes_requested":
        yield Requirement(say.NO_CHANGES_REQUESTED)
    elif missing > 0:
        yield Requirement(say.approvals(missing))
    elif decision == "review_required":
        yield Requirement(say.REQUIRED_REVIEW)
    elif decision is None:
        yield from (need for name in rules.special_reviews for need in _unjudged(rules, say.rule(name)))


def _writers_opinions(situation: RuleContext) -> list[ReviewState | None]:
    latest = {each.author: each.review_state for each in situation.snapshot.remarks if each.review_state in _OPINIONS}
    # An App is no collaborator, so only GitHub's decision tells whether its review counts.
    is_approved = situation.pull.review_decision == "approved"
    people = map(situation.person, latest)
    return [latest[each.login] for each in people if each.access >= Access.WRITE or (each.is_bot and is_approved)]
