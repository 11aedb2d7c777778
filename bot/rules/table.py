"""Every feature, in the order in which its needs, comments and commands are listed."""

from bot.model.verdicts import Verdict
from bot.rules import approval, assign, build_reports, builds, config_health, gate, labels, lgtm, trust
from bot.rules.situation import Situation

FEATURES = (
    lgtm.FEATURE,
    approval.FEATURE,
    config_health.FEATURE,
    assign.FEATURE,
    labels.FEATURE,
    trust.FEATURE,
    builds.FEATURE,
    gate.FEATURE,
    build_reports.FEATURE,
)

HANDLERS = {command: handler for feature in FEATURES for command, handler in feature.commands.items()}
REVIEW_BUTTONS = {state: call for feature in FEATURES for state, call in feature.review_buttons.items()}


def decide(situation: Situation) -> Verdict:
    verdict = Verdict()
    if situation.snapshot.pull is not None:
        for feature in FEATURES:
            if feature.rule and (situation.snapshot.is_open or feature.rule_runs_when_closed):
                verdict |= feature.rule(situation)
    return verdict
