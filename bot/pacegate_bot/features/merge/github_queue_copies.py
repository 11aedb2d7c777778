"""Closes an untrusted pull request whose head is a merge group's commit.

GitHub gives a commit one status. If the bot wrote this pull request's status there, anyone could stall GitHub's merge
queue. If it left the pull request open, the group's green status would count as the pull request's own.
"""

from pacegate_bot.features.merge.same_head import close_copy
from pacegate_bot.model.decision import Decision
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def is_untrusted_copy(context: RuleContext) -> bool:
    return bool(context.copied_groups) and not context.is_trusted_work


def rule(context: RuleContext) -> Decision:
    if not is_untrusted_copy(context):
        return Decision()
    comment = (
        "I have closed this, because its head is the commit that GitHub's merge queue is testing for "
        f"#{context.copied_groups[0]}, and GitHub gives a commit only one status. "
        "Please open a new pull request with a commit of your own."
    )
    return close_copy(context, "group-copy", comment)


FEATURE = Feature(rule=rule)
