"""Adds a label such as `needs-kind` until a label matches its pattern, like Prow's require-matching-label."""

from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.model.decision import Decision, LabelIntent, Notice, Requirement
from pacegate_bot.model.labels import blocks_merging, normalized
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.labels import RequiredLabel
from pacegate_runner import regex


def rule(context: RuleContext, so_far: Decision) -> Decision:
    required, decision = context.config.labels.required, Decision()
    labels = [name for name in plan_labels(context, so_far).result if normalized(name) not in map(normalized, required)]
    for name, requirement in required.items():
        if not _applies(context, requirement):
            continue
        is_missing = not any(map(regex.compiled(requirement.pattern).search, labels))
        notice = Notice(requirement.comment, task="A label") if is_missing and requirement.comment else None
        decision |= Decision(notices={f"required-{normalized(name).encode().hex()}": notice})
        if is_missing:
            requirements = (Requirement(f"a label that matches {requirement.pattern}"),) if blocks_merging(name) else ()
            decision |= Decision(requirements=requirements, labels={name: LabelIntent.PRESENT})
        else:
            decision |= Decision(labels={name: LabelIntent.ABSENT if blocks_merging(name) else LabelIntent.UNTRUE})
    return decision


def _applies(context: RuleContext, requirement: RequiredLabel) -> bool:
    if context.snapshot.pull is None:
        return "issues" in requirement.on
    return "pulls" in requirement.on and context.is_on_branch(requirement.branches)


FEATURE = Feature(last_rule=rule)
