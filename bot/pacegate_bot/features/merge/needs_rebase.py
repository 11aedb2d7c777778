"""`needs-rebase`: the pull request conflicts with its base. Being merely behind is fine."""

from pacegate_bot.features.merge import blockers_text as say
from pacegate_bot.messages import actions
from pacegate_bot.model.verdicts import Notice, Verdict, Wish, from_author
from pacegate_bot.rules.context import Situation
from pacegate_bot.rules.feature import Feature

LABEL = "needs-rebase"


def rule(situation: Situation) -> Verdict:
    if not (paths := situation.change.conflicts):
        return Verdict(
            labels={LABEL: Wish.UNTRUE} if situation.config.labels.needs_rebase else {}, notices={LABEL: None}
        )
    labels = {LABEL: Wish.PRESENT} if situation.config.labels.needs_rebase else {}
    notice = Notice(say.conflict(situation.author.login, situation.pull.base_ref, paths), task="Conflicts")
    need = from_author("a rebase", actions.rebase(situation.pull.base_ref))
    return Verdict(needs=(need,), labels=labels, notices={LABEL: notice})


FEATURE = Feature(rule=rule)
