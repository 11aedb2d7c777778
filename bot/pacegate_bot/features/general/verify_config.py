"""Blocks merging while the config is invalid in the pull request, after merging, or on the base branch.

A broken base config leaves the required jobs unknown, so it blocks every pull request except the one that fixes it.
"""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, fenced, paragraphs
from pacegate_bot.model.decision import Decision, Notice, Requirement, from_author
from pacegate_bot.model.problems import Problem
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.config import CONFIG_PATH, INHERITED

_FIXED = f"✅ {code(CONFIG_PATH)} is valid now."


def rule(context: RuleContext) -> Decision:
    change, on_base = context.change, context.policy.config_problems
    proposed = change.proposed.config_problems if change.proposed else ()
    if own := [each for each in proposed if not each.path.startswith(INHERITED)]:
        requirement = from_author("a valid config", "fix the config", is_failure=True)
        return Decision(requirements=(requirement,), notices={"config": Notice(_broken_by_pull(own), task="Config")})
    merged = change.merged.config_problems if change.merged and change.proposed else ()
    if merged and not (on_base or proposed):
        requirement = from_author("a valid config once merged", "update the branch and fix the config", is_failure=True)
        notice = Notice(_broken_by_merging(context.pull.base_ref, merged), task="Config")
        return Decision(requirements=(requirement,), notices={"config": notice})
    # A pull request that branched before the config broke has a valid config, but does not fix it.
    is_repair = change.replaced and change.replaced.config_problems == on_base and not (proposed or merged)
    if (inherited := [each for each in (*on_base, *proposed) if each.path.startswith(INHERITED)]) and not is_repair:
        return _blocked("the organisation's config repaired", _broken_defaults(sorted(set(inherited))))
    if on_base and not is_repair:
        return _blocked("the base branch's config repaired", _broken_on_base(context.pull.base_ref, on_base))
    return Decision(notices={"config": Notice(_FIXED, only_if_posted=True)})


def _blocked(requirement: str, explanation: str) -> Decision:
    return Decision(requirements=(Requirement(requirement, is_failure=True),), notices={"config": Notice(explanation)})


def _listing(problems: Sequence[Problem]) -> str:
    lines = [str(problem)[:300] for problem in problems[:50]]
    return fenced("\n".join(lines + ([f"and {len(problems) - 50} more"] if len(problems) > 50 else [])))


def _broken_on_base(branch: str, problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **{code(CONFIG_PATH)} on {code(branch)} is broken**. This pull request did not cause that.",
        _listing(problems),
        "Until a pull request repairs it, no build starts and the `pacegate` status stays red. "
        "Review commands still work. `pacegate check` shows the same errors in a checkout.",
    )


def _broken_defaults(problems: Sequence[Problem]) -> str:
    return paragraphs(
        "⚠️ **The defaults in the organisation's `.github` repository are broken**. "
        "This pull request did not cause that.",
        _listing(problems),
        "Until they are repaired there, no build starts and the `pacegate` status stays red.",
    )


def _broken_by_pull(problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **This pull request's {code(CONFIG_PATH)} has errors.**",
        _listing(problems),
        "`pacegate check` shows the same errors in a checkout.",
    )


def _broken_by_merging(branch: str, problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **This pull request's {code(CONFIG_PATH)} is valid, but would not be once it is merged.** "
        f"The file has also changed on {code(branch)}, and the two edits do not fit together:",
        _listing(problems),
        f"Merge or rebase onto {code(branch)}, and `pacegate check` shows the same errors in your checkout.",
    )


FEATURE = Feature(rule=rule)
