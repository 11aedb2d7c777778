"""Keeps one comment that lists what the author must do, with a welcome for newcomers and links to issue trackers."""

import re

from pacegate_bot.commands.visible import visible_lines
from pacegate_bot.features.contributor import checklist_text as say
from pacegate_bot.model.decision import ChecklistItem, Decision, Notice
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_KEY = "checklist"
_TRACKER_KEY = re.compile(r"(?<![\w/-])([A-Za-z][A-Za-z0-9_]*)-(\d{1,9})(?!\w|[.-]\d)", re.ASCII)


def _tracked(context: RuleContext) -> dict[str, str]:
    """Map each tracker key in the title or description to its URL. Only configured projects count: UTF-8 is no key."""
    trackers, snapshot = context.config.trackers, context.snapshot
    lines = [snapshot.title, *(each.text for each in visible_lines(snapshot.description.body))] if trackers else []
    keys = ((project.upper(), number) for line in lines for project, number in _TRACKER_KEY.findall(line))
    return {
        f"{project}-{number}": trackers[project].format(key=f"{project}-{number}", number=number)
        for project, number in keys
        if project in trackers
    }


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    if not context.config.has_checklist:
        return Decision(notices={_KEY: None})
    absorbed = {key: notice for key, notice in decision.notices.items() if notice and notice.task}
    tasks = [*decision.checklist.items, *(ChecklistItem(notice.task, notice.body) for notice in absorbed.values())]
    welcome = context.config.welcome if context.is_first_pull else None
    greeting = say.welcome(context.author.login, welcome.text) if welcome else None
    tracked = _tracked(context)
    has_content = greeting or tracked or any(each.how for each in tasks)
    notice = Notice(say.checklist(greeting, tasks, tracked), only_if_posted=not has_content, leads=True)
    return Decision(notices={**dict.fromkeys(absorbed), _KEY: notice})


FEATURE = Feature(last_rule=rule)
