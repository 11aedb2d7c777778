"""A broken config holds every pull request but its repair, because the jobs that it requires are unknown."""

from bot.messages import config as say
from bot.model.verdicts import Need, Notice, Verdict
from bot.rules.feature import Feature
from bot.rules.situation import Situation


def rule(situation: Situation) -> Verdict:
    proposed, on_base = situation.change.config_problems, situation.policy.config_problems
    if proposed:
        return _held("a valid config", say.broken_by_pull(proposed))
    if on_base and proposed is None:
        return _held("the base branch's config repaired", say.broken_on_base(situation.pull.base_ref, on_base))
    return Verdict(notices={"config": Notice(say.MENDED, only_if_posted=True)})


def _held(need: str, explanation: str) -> Verdict:
    return Verdict(needs=(Need(need, is_failure=True),), notices={"config": Notice(explanation)})


FEATURE = Feature(rule=rule)
