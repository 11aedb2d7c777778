"""Builds the `pacegate/cla` and `pacegate/dco` checks, which an admin can `/override`."""

from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check, ChecklistDecision, ChecklistItem, Decision, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.settings.config import Config

CLA, DCO = "cla", "dco"


def names(config: Config) -> list[str]:
    return [name for name, section in ((CLA, config.cla), (DCO, config.dco)) if section]


def check_names(config: Config) -> list[str]:
    return [f"{CONTEXT}/{name}" for name in names(config)]


def decision_for(
    context: RuleContext, name: str, item: ChecklistItem, headline: str, requirement: Requirement
) -> Decision:
    """Return the check and its checklist item, and `requirement` until the item is done or overridden."""
    sha = context.pull.head_sha
    if item.how and (override := context.override_of(name)):
        item, headline = ChecklistItem(item.title, None), f"Overridden by {override.by}"
    state = State.PASSED if item.how is None else State.FAILED if requirement.is_failure else State.QUEUED
    summary = item.how or "There is nothing to do."
    check = Check(f"{name}-{sha}", f"{CONTEXT}/{name}", sha, state, headline, summary, None)
    unmet = (requirement,) if item.how else ()
    return Decision(requirements=unmet, checks=(check,), checklist=ChecklistDecision(items=(item,)))
