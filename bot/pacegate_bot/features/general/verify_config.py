"""A broken config holds every pull request but its repair, because the jobs that it requires are unknown."""

from pacegate_bot.features.general import verify_config_text as say
from pacegate_bot.model.decision import Decision, Notice, Requirement, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.config import INHERITED


def rule(context: RuleContext) -> Decision:
    change, on_base = context.change, context.policy.config_problems
    proposed = change.proposed.config_problems if change.proposed else ()
    if own := [each for each in proposed if not each.path.startswith(INHERITED)]:
        requirement = from_author("a valid config", "mend the config", is_failure=True)
        return Decision(needs=(requirement,), notices={"config": Notice(say.broken_by_pull(own), task="Config")})
    merged = change.merged.config_problems if change.merged and change.proposed else ()
    if merged and not (on_base or proposed):
        requirement = from_author(
            "a valid config once merged", "update the branch and mend the config", is_failure=True
        )
        notice = Notice(say.broken_by_merging(context.pull.base_ref, merged), task="Config")
        return Decision(needs=(requirement,), notices={"config": notice})
    # A valid config that branched off before the break is no repair of it.
    is_repair = change.replaced and change.replaced.config_problems == on_base and not (proposed or merged)
    if (inherited := [each for each in (*on_base, *proposed) if each.path.startswith(INHERITED)]) and not is_repair:
        return _held("the organisation's config repaired", say.broken_defaults(sorted(set(inherited))))
    if on_base and not is_repair:
        return _held("the base branch's config repaired", say.broken_on_base(context.pull.base_ref, on_base))
    return Decision(notices={"config": Notice(say.MENDED, only_if_posted=True)})


def _held(requirement: str, explanation: str) -> Decision:
    return Decision(needs=(Requirement(requirement, is_failure=True),), notices={"config": Notice(explanation)})


FEATURE = Feature(rule=rule)
