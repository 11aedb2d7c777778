"""Sets the `size/*` label from the number of changed lines, not counting generated files."""

from pacegate_bot.model.decision import Decision, LabelIntent
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def rule(context: RuleContext) -> Decision:
    config, lines = context.config.labels.size, context.change.size
    if config is None or lines is None:
        return Decision()
    size = [name for name, least in config.bounds.items() if lines >= least][-1]
    labels = {f"size/{name}": LabelIntent.UNTRUE for name in config.bounds} | {f"size/{size}": LabelIntent.PRESENT}
    return Decision(labels=labels)


FEATURE = Feature(rule=rule)
