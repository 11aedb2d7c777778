"""`needs-rebase`: the pull request conflicts with its base. Being merely behind is fine."""

from bot.messages import blockers as say
from bot.model.verdicts import Need, Notice, Verdict, Wish
from bot.rules.feature import Feature
from bot.rules.situation import Situation

LABEL = "needs-rebase"


def rule(situation: Situation) -> Verdict:
    if not (paths := situation.change.conflicts):
        return Verdict(
            labels={LABEL: Wish.UNTRUE} if situation.config.labels.needs_rebase else {}, notices={LABEL: None}
        )
    labels = {LABEL: Wish.PRESENT} if situation.config.labels.needs_rebase else {}
    notice = Notice(say.conflict(situation.author.login, situation.pull.base_ref, paths))
    return Verdict(needs=(Need("a rebase"),), labels=labels, notices={LABEL: notice})


FEATURE = Feature(rule=rule)
