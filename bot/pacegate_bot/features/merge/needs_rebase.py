"""`needs-rebase`: the pull request conflicts with its base. Being merely behind is fine."""

from pacegate_bot.features.merge import blockers_text as say
from pacegate_bot.messages import actions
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
    notice = Notice(say.conflict(context.author.login, context.pull.base_ref, paths), task="Conflicts")
    requirement = from_author("a rebase", actions.rebase(context.pull.base_ref))
    return Decision(needs=(requirement,), labels=labels, notices={LABEL: notice})


FEATURE = Feature(rule=rule)
