"""Prints the steps of a demo or rehearsal in the terminal, with the bot's comments, labels and status."""

import re
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import DEFAULT_BRANCH, Account, Issue, Pull
from pacegate.playground.rehearsal import Played, annotations_on, status_on
from pacegate.playground.script import Commit, Step
from pacegate_bot.messages.markdown import plain, unfolded
from pacegate_runner.figures import span

_LINK = re.compile(r"\[([^\[\]]*)\]\(http://127\.0\.0\.1[^)]*\)")
_ONLY_A_LINK = re.compile(rf"^{_LINK.pattern}$", re.MULTILINE)
_HIDDEN_KEY = re.compile(r"\n<!--.*-->\s*\Z")
_STATUS_COLOURS = {"success": "green", "pending": "yellow", "failure": "red"}
_LEVEL_COLOURS = {"notice": "blue", "warning": "yellow", "failure": "red"}


class Transcript:
    def __init__(self, console: Console, bot: Account) -> None:
        self._console = console
        self._bot = bot
        self._bodies: dict[int, str] = {}
        self._states: dict[int, str] = {}
        self._summaries: dict[int, Text] = {}
        self._annotations: dict[int, list[Text]] = {}

    def action(self, who: str, what: str) -> None:
        self._console.print()
        self._console.print(Text.assemble((who, "bold cyan"), " ", what))

    def step(self, played: Played) -> None:
        step = played.step
        if step.who or step.is_report:
            webhook = f" (webhook {step.webhook})" if step.webhook else ""
            self.action(f"{played.number}. {step.who or 'External CI'}", describe(step) + webhook)
        elif step.install:
            self.action(f"{played.number}.", "the bot is installed")
        elif step.wait:
            self.action(f"{played.number}.", f"{span(step.wait.total_seconds())} go by")
        else:
            self.action(f"{played.number}.", "✗ not as expected" if played.misses else "✓ as expected")
        if played.conversation:
            self.catch_up(played.conversation)
        for conversation in played.opened_by_bot:
            self._own_issue(conversation)

    def _own_issue(self, conversation: Conversation) -> None:
        """Prints an issue or pull request that the bot opened, if it is new or has changed, and its comments there."""
        issue = conversation.issue
        which = f"{'pull request' if isinstance(issue, Pull) else 'issue'} #{issue.number}"
        text = f"**{plain(issue.title, 300)}**\n\n{issue.body}"
        if self._bodies.get(issue.id) != text:
            self._panel(f"{'edits' if issue.id in self._bodies else 'opens'} {which}", text)
            self._bodies[issue.id] = text
        self.comments(conversation, f" on {which}")
        if self._states.get(issue.id, "open") != issue.state:
            self._console.print(Text(f"  {which} is {issue.state}", "dim"))
            self._states[issue.id] = issue.state

    def catch_up(self, conversation: Conversation) -> None:
        """Prints the bot's new and edited comments and annotations, then the labels, people and status if changed."""
        self.comments(conversation)
        self._new_annotations(conversation)
        summary = Text("  labels: ", "dim")
        summary.append(", ".join(sorted(label.name for label in conversation.issue.labels)) or "none")
        for name, value in _details(conversation.issue).items():
            if value:
                summary.append(f"\n  {name}: {value}")
        if status := status_on(conversation):
            summary.append("\n  status: ")
            summary.append(f"{status.state}, {status.description}", _STATUS_COLOURS[status.state])
        if self._summaries.get(conversation.issue.id) != summary:
            self._summaries[conversation.issue.id] = summary
            self._console.print(summary)

    def _new_annotations(self, conversation: Conversation) -> None:
        current = [_annotation(name, each) for name, each in annotations_on(conversation)]
        for text in current:
            if text not in self._annotations.get(conversation.issue.id, ()):
                self._console.print(text)
        self._annotations[conversation.issue.id] = current

    def comments(self, conversation: Conversation, where: str = "") -> None:
        for text in list(conversation.issue.comments):
            if text.author == self._bot and self._bodies.get(text.id) != text.body:
                self._panel(("edits its comment" if text.id in self._bodies else "comments") + where, text.body)
                self._bodies[text.id] = text.body

    def _panel(self, does: str, body: str) -> None:
        # Links into the playground die with this process, so only their text is shown.
        markdown = Markdown(unfolded(_LINK.sub(r"\1", _HIDDEN_KEY.sub("", _ONLY_A_LINK.sub("", body)))))
        title = Text(f"{self._bot.login} {does}")
        self._console.print(Panel(markdown, title=title, title_align="left", border_style="dim"))


def _annotation(check: str, annotation: Mapping[str, Any]) -> Text:
    level, place = annotation["annotation_level"], f"{annotation['path']}:{annotation['start_line']}"
    lines = filter(None, [annotation.get("title"), *annotation["message"].splitlines()])
    heading = f"  {check} annotates {place} ({level}):"
    return Text.assemble((heading, _LEVEL_COLOURS[level]), *(f"\n    {line}" for line in lines))


def _details(issue: Issue) -> dict[str, str]:
    return {
        "assignees": ", ".join(person.login for person in issue.assignees),
        "reviewers": ", ".join(issue.requested) if isinstance(issue, Pull) else "",
        "milestone": issue.milestone.title if issue.milestone else "",
        "state": "" if issue.is_open else issue.state,
    }


def _change(commit: Commit) -> str:
    paths = [*commit.files, *commit.rename.values(), *commit.delete][:5]
    if generated := commit.generate:
        paths.append(f"{generated.path} × {generated.count:,}")
    return f"a change to {', '.join(paths) or 'no file'}"


def _results(results: Mapping[str, str] | None) -> str:
    return ", ".join(f"{name}: {result}" for name, result in (results or {}).items())


def describe(step: Step) -> str:
    if pull := step.open:
        onto = "" if pull.base == DEFAULT_BRANCH else f" against {pull.base}"
        return f"opens a {'draft ' if pull.draft else ''}pull request{onto}: {pull.title}\n{pull.body}".strip()
    if issue := step.issue:
        return f"opens an issue: {issue.title}\n{issue.body}".strip()
    if report := step.workflow:
        return f"runs the workflow {report.name} ({report.conclusion or _results(report.jobs) or 'no job yet'})"
    roles = ", ".join(f"{login} to {role}" for login, role in (step.role or {}).items())
    actions = (
        (step.review, f"reviews ({step.review}) {step.comment or ''}".strip()),
        (step.comment, f"comments: {step.comment}"),
        (step.inline, f"comments on a line: {step.inline}"),
        (step.reply, step.reply and f"replies in the thread of step {step.reply.step}: {step.reply.says}"),
        (step.describe, f"changes the description to: {step.describe}"),
        (step.push, step.push and f"pushes {_change(step.push)}"),
        (step.land, step.land and f"lands on {step.land.branch} {_change(step.land)}"),
        (step.rebase, "rebases"),
        (step.squash, "squashes the commits"),
        (step.merge_base, "merges the base branch in"),
        (step.merge, f"merges it by hand ({step.merge})"),
        (step.retarget, f"changes the base branch to {step.retarget}"),
        (step.retitle, f"changes the title to: {step.retitle}"),
        (step.draft, "converts it to a draft"),
        (step.ready, "marks it ready for review"),
        (step.label, f"adds the label {step.label} by hand"),
        (step.unlabel, f"removes the label {step.unlabel} by hand"),
        (step.edit, step.edit and f"edits the text of step {step.edit.step} to: {step.edit.to}"),
        (step.erase, f"deletes the comment of step {step.erase}"),
        (step.dismiss, f"dismisses the review of step {step.dismiss}"),
        (step.resolve, f"resolves the thread of step {step.resolve}"),
        (step.close, "closes it"),
        (step.reopen, "reopens it"),
        (step.role, f"changes the role of {roles}"),
        (step.join, f"joins the team {step.join}"),
        (step.leave, f"leaves the team {step.leave}"),
        (step.check, f"reports checks ({_results(step.check)})"),
        (step.status, f"sets statuses ({_results(step.status)})"),
        (step.approve_workflows, "approves the waiting workflows on GitHub"),
        (step.rerun_workflow, f"reruns the failed jobs of {step.rerun_workflow} on GitHub"),
        (step.rerun_check, f"presses Re-run for {step.rerun_check}"),
        (step.delete_account, "deletes their account"),
    )
    return next((str(words) for is_done, words in actions if is_done), "does nothing")
