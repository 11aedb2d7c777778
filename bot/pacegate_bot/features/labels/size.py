"""`size/*`, by the lines changed in files that people write."""

from pacegate_bot.model.verdicts import Verdict, Wish
from pacegate_bot.rules.context import Situation
from pacegate_bot.rules.feature import Feature


def rule(situation: Situation) -> Verdict:
    config, lines = situation.config.labels.size, situation.change.size
    if config is None or lines is None:
        return Verdict()
    size = [name for name, least in config.bounds.items() if lines >= least][-1]
    return Verdict(labels={f"size/{name}": Wish.PRESENT if name == size else Wish.UNTRUE for name in config.bounds})


FEATURE = Feature(rule=rule)
