"""Closes a stranger's pull request whose head is a merge group's commit.

GitHub gives a commit one status. If the bot wrote this pull request's there, anyone could stall GitHub's merge queue;
if it left the pull request open, the group's green would pass for its own.
"""

from pacegate_bot.features.merge import github_queue_text as say
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.verdicts import Decision
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def is_a_strangers_copy(situation: RuleContext) -> bool:
    return bool(situation.copied_groups) and not situation.is_insiders_work


def rule(situation: RuleContext) -> Decision:
    if not is_a_strangers_copy(situation):
        return Decision()
    head = situation.ledger.head
    last_event = max((each.at for each in situation.snapshot.events), default=head.first_seen)  # it may be a reopening
    closing = Amend(is_open=False, confirmation=say.copy_closed(situation.copied_groups[0]), lapses=True)
    return Decision(effects={f"group-copy-{head.serial}-{last_event.timestamp():.0f}": closing})


FEATURE = Feature(rule=rule)
