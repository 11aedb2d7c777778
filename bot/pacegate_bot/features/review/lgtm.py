"""/lgtm: a reviewer's statement that the current patch looks good.

An lgtm belongs to the patch, not the commit: a rebase or squash keeps it, and a change to the diff removes it. A push
by someone other than the author needs an lgtm from someone besides that pusher, and there the author's counts.
"""

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.commands.parser import ParsedCommand
from pacegate_bot.features.review import lgtm_text as say
from pacegate_bot.features.review.pushers import ask_author, others_pushes
from pacegate_bot.messages import actions
from pacegate_bot.messages.replies import ask_again
from pacegate_bot.model.decision import Decision, LabelIntent, Requirement
from pacegate_bot.model.effects import Comment, Reassign
from pacegate_bot.model.facts import GHOST, Access, Person, ReviewState
from pacegate_bot.model.labels import LGTM
from pacegate_bot.model.ledger import CommandRecord
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import LGTM_CANCEL_ID, LGTM_ID, lgtms

GIVE = Command(
    id=LGTM_ID,
    usage="/lgtm",
    does="Says that the change looks good, and assigns you. Changing the diff removes the lgtm; a rebase keeps it.",
    who="Collaborators and the changed files' owners. The author can only lgtm what others pushed",
    forms=("/lgtm( (?P<argument>no-issue))?",),
)
CANCEL = Command(
    id=LGTM_CANCEL_ID,
    usage="/lgtm cancel",
    does="Withdraws every lgtm, whoever gave it. Also `/remove-lgtm`.",
    who="Anyone who may lgtm, and the author",
    forms=(rf"/lgtm {CANCEL_WORD}.*", "/remove-lgtm( .*)?"),
    also=("/remove-lgtm",),
    only_blocks=True,
    when_closed=True,
)


def may_lgtm(context: RuleContext, person: Person) -> bool:
    is_collaborator, owners = person.access > Access.NONE, context.coverage.owners
    areas = context.coverage.areas()
    is_owner = person.login in owners or any(area.can_approve(person.login, person.access) for area in areas)
    allowed = {"either": is_collaborator or is_owner, "collaborators": is_collaborator, "owners": is_owner}
    return allowed[context.config.lgtm.who] and person.login != context.author.login


def give(context: RuleContext, invocation: Invocation) -> Outcome:
    login, config = invocation.person.login, context.config.lgtm
    is_author = login == context.author.login
    if is_author and not others_pushes(context):
        return refuse(say.own_pull(config.who, context.suggest_reviewers()))
    if not is_author and not may_lgtm(context, invocation.person):
        return refuse(say.may_not(config.who, context.suggest_reviewers(besides=login)))
    if not invocation.saw_head:
        return refuse(ask_again(context.pull.head_sha))
    if is_author or login in context.snapshot.assignees or (invocation.by_button and not config.review_acts_as_lgtm):
        return Outcome()
    return Outcome(effects=(Reassign(add=(login,), reports_refusal=False),))


def cancel(context: RuleContext, invocation: Invocation) -> Outcome:
    login = invocation.person.login
    # A closed pull request's files are not read, so its owners are unknown and any collaborator may cancel.
    may_be_owner = not context.snapshot.is_open and invocation.person.access > Access.NONE
    has_given = any(entry.author == login for entry in context.ledger.history(GIVE.id))
    if login == context.author.login or has_given or may_be_owner or may_lgtm(context, invocation.person):
        return Outcome()
    return refuse(say.cannot_cancel(context.config.lgtm.who))


def givers(context: RuleContext) -> set[str]:
    """Return the reviewers whose lgtm counts for the current patch."""
    return {entry.author for entry in _given(context) if context.ledger.is_for_this_patch(entry)}


def _given(context: RuleContext) -> list[CommandRecord]:
    given = lgtms(context.snapshot, context.ledger, context.config.lgtm)
    return [entry for entry in given if may_lgtm(context, context.person(entry.author))]


def _unreviewed_pushes(context: RuleContext) -> dict[str, int]:
    """Return the other people's pushes that have too few lgtms, counting the author's but not the pusher's."""
    author, config = context.author.login, context.config.lgtm
    authors = [each for each in lgtms(context.snapshot, context.ledger, config) if each.author == author]
    given = _given(context) + authors

    def count(pusher: str, serial: int) -> int:
        reviewers = {each.author for each in given if (each.head_serial or 0) >= serial} - {pusher}
        could_be_one_of_them = pusher == GHOST and bool(reviewers - {author})
        return len(reviewers) - could_be_one_of_them

    pushes = others_pushes(context)
    return {pusher: serial for pusher, serial in pushes.items() if count(pusher, serial) < config.required}


def rule(context: RuleContext) -> Decision:
    required, count = context.config.lgtm.required, len(givers(context))
    if count < required:
        decision = Decision(requirements=(Requirement(say.requirement(count, required), action=actions.REVIEW),))
    else:
        decision = ask_author(context, pushes) if (pushes := _unreviewed_pushes(context)) else Decision()
    decision |= Decision(labels={LGTM: LabelIntent.exactly_if(count and not decision.requirements)})
    return decision if count else decision | _announce_removal(context)


def _announce_removal(context: RuleContext) -> Decision:
    if not (given := _given(context)):
        return Decision()
    head = context.ledger.head
    reviewed = next(each for each in context.ledger.heads if each.serial == given[-1].head_serial)
    reviewers = sorted({entry.author for entry in given if (entry.head_serial or 0) >= reviewed.patch_since})
    new_base = head.base_ref if head.base_ref != reviewed.base_ref else None
    is_rewound = reviewed.sha == head.sha and reviewed.merge_base != head.merge_base
    text = say.removed(reviewers, reviewed.sha, head.sha, new_base, context.links, is_rewound=is_rewound)
    return Decision(effects={f"lgtm-lapsed-{reviewed.patch_since}": Comment(text)})


FEATURE = Feature(
    commands={GIVE: give, CANCEL: cancel},
    rule=rule,
    review_buttons={
        ReviewState.APPROVED: ParsedCommand("/lgtm"),
        ReviewState.CHANGES_REQUESTED: ParsedCommand("/lgtm", "cancel"),
    },
)
