"""Labels and blocks a pull request that conflicts with its base (`needs-rebase`). Merely being behind is fine."""

from pacegate_bot.messages import actions
from pacegate_bot.messages.markdown import bullets, code, paragraphs
from pacegate_bot.model.decision import Decision, LabelIntent, Notice, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

LABEL = "needs-rebase"


def rule(context: RuleContext) -> Decision:
    if not (paths := context.change.conflicts):
        return Decision(
            labels={LABEL: LabelIntent.UNTRUE} if context.config.labels.needs_rebase else {}, notices={LABEL: None}
        )
    labels = {LABEL: LabelIntent.PRESENT} if context.config.labels.needs_rebase else {}
    branch = code(context.pull.base_ref)
    comment = paragraphs(
        f"{actions.address_author(context.author.login, 'pull request')} conflicts with {branch} in:",
        bullets([code(path) for path in paths], 10),
        f"Please rebase it or merge {branch} into it. This comment then goes away.",
    )
    requirement = from_author("a rebase", actions.rebase(context.pull.base_ref))
    return Decision(requirements=(requirement,), labels=labels, notices={LABEL: Notice(comment, task="Conflicts")})


FEATURE = Feature(rule=rule)
