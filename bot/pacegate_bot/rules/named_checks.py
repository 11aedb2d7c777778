"""What the CLA and the sign-off have in common: a check of their own, which an admin can override."""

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


def judged(context: RuleContext, name: str, task: ChecklistItem, headline: str, requirement: Requirement) -> Decision:
    """`requirement` counts while the task is undone."""
    sha = context.pull.head_sha
    if task.how and (override := context.override_of(name)):
        task, headline = ChecklistItem(task.title, None), f"Overridden by {override.by}"
    state = State.PASSED if task.how is None else State.FAILED if requirement.is_failure else State.QUEUED
    check = Check(
        f"{name}-{sha}", f"{CONTEXT}/{name}", sha, state, headline, task.how or "There is nothing to do.", None
    )
    return Decision(
        needs=(requirement,) if task.how else (), checks=(check,), checklist=ChecklistDecision(items=(task,))
    )
