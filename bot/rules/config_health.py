"""A broken config holds every pull request but its repair, because the jobs that it requires are unknown."""

from bot.messages import config as say
from bot.model.verdicts import Need, Notice, Verdict
from bot.rules.feature import Feature
from bot.rules.situation import Situation


def rule(situation: Situation) -> Verdict:
    change, on_base = situation.change, situation.policy.config_problems
    if change.proposed and change.proposed.config_problems:
        return _held("a valid config", say.broken_by_pull(change.proposed.config_problems))
    # A valid config that branched off before the break is no repair of it.
    if on_base and not (change.replaced and change.replaced.config_problems == on_base):
        return _held("the base branch's config repaired", say.broken_on_base(situation.pull.base_ref, on_base))
    return Verdict(notices={"config": Notice(say.MENDED, only_if_posted=True)})


def _held(need: str, explanation: str) -> Verdict:
    return Verdict(needs=(Need(need, is_failure=True),), notices={"config": Notice(explanation)})


FEATURE = Feature(rule=rule)
