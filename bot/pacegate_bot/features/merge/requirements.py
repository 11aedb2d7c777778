"""Requirements for merging, beyond review and jobs: labels, an allowed merge method, and branch protection."""

from collections.abc import Iterator

from pacegate_bot.features.ci.ok_to_test import OK_TO_TEST_REQUIREMENT, may_run
from pacegate_bot.features.merge import branch_protection
from pacegate_bot.model.decision import Decision, Requirement
from pacegate_bot.model.facts import Lookup
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.merge import MergeConfig


def methods_asked(context: RuleContext, config: MergeConfig) -> list[Method]:
    labelled = {method for label, method in config.method_labels.items() if context.has_label(label)}
    return sorted(labelled) or [config.method]


def _of_labels(context: RuleContext, config: MergeConfig) -> Iterator[Requirement]:
    yield from (Requirement(f"the label {name}") for name in config.require_labels if not context.has_label(name))
    yield from (Requirement(f"{name} removed") for name in config.block_labels if context.has_label(name))


def _of_our_queue(context: RuleContext, config: MergeConfig) -> Iterator[Requirement]:
    pull, (method, *others) = context.pull, methods_asked(context, config)
    if others:
        yield Requirement("a single merge method label")
    elif method not in branch_protection.allowed_methods(context):
        yield Requirement(f"a merge method that GitHub allows (not {method})")
    if pull.is_draft and not context.config.labels.work_in_progress:
        yield Requirement("to leave draft")
    if pull.is_stacked:
        yield Requirement("merging by hand (it is in a stack)")
    if context.lookups.protection.requires_queue:
        yield Requirement("merge.queue: github (the branch requires it)")
    if config.outside_checks and not may_run(context):
        yield OK_TO_TEST_REQUIREMENT
    if context.ledger.quiet_since:
        yield Requirement("any comment (it is older than the bot)")
    yield from branch_protection.requirements(context)


def rule(context: RuleContext) -> Decision:
    if (config := context.merging) is None:
        return Decision()
    ours = _of_our_queue(context, config) if context.uses_own_queue else ()
    return Decision(requirements=(*_of_labels(context, config), *ours))


FEATURE = Feature(rule=rule, looks_up=lambda context: Lookup.PROTECTION if context.uses_own_queue else None)
