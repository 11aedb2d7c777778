"""`needs-kind` and the like: a label that stays until one that matches a pattern is added."""

from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.model.labels import blocks_merging, folded
from pacegate_bot.model.verdicts import Decision, LabelIntent, Notice, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.labels import RequiredLabel
from pacegate_runner import regex


def rule(situation: RuleContext, so_far: Decision) -> Decision:
    required, verdict = situation.config.labels.required, Decision()
    labels = [name for name in plan_labels(situation, so_far).result if folded(name) not in map(folded, required)]
    for name, requirement in required.items():
        if not _applies(situation, requirement):
            continue
        is_missing = not any(map(regex.compiled(requirement.pattern).search, labels))
        notice = Notice(requirement.comment, task="A label") if is_missing and requirement.comment else None
        verdict |= Decision(notices={f"required-{folded(name).encode().hex()}": notice})
        if is_missing:
            needs = (Requirement(f"a label that matches {requirement.pattern}"),) if blocks_merging(name) else ()
            verdict |= Decision(needs=needs, labels={name: LabelIntent.PRESENT})
        else:
            verdict |= Decision(labels={name: LabelIntent.ABSENT if blocks_merging(name) else LabelIntent.UNTRUE})
    return verdict


def _applies(situation: RuleContext, requirement: RequiredLabel) -> bool:
    if situation.snapshot.pull is None:
        return "issues" in requirement.on
    return "pulls" in requirement.on and situation.is_on_branch(requirement.branches)


FEATURE = Feature(last_rule=rule)
