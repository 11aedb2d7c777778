"""`needs-rebase`: the pull request conflicts with its base. Being merely behind is fine."""

from pacegate_bot.features.merge import blockers_text as say
from pacegate_bot.messages import actions
from pacegate_bot.model.verdicts import Decision, LabelIntent, Notice, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

LABEL = "needs-rebase"


def rule(situation: RuleContext) -> Decision:
    if not (paths := situation.change.conflicts):
        return Decision(
            labels={LABEL: LabelIntent.UNTRUE} if situation.config.labels.needs_rebase else {}, notices={LABEL: None}
        )
    labels = {LABEL: LabelIntent.PRESENT} if situation.config.labels.needs_rebase else {}
    notice = Notice(say.conflict(situation.author.login, situation.pull.base_ref, paths), task="Conflicts")
    need = from_author("a rebase", actions.rebase(situation.pull.base_ref))
    return Decision(needs=(need,), labels=labels, notices={LABEL: notice})


FEATURE = Feature(rule=rule)
