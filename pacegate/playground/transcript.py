"""Prints a conversation in the terminal as it unfolds."""

import re

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from bot.messages.markup import unfolded
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Account
from pacegate.playground.rehearsal import Played, status_on
from pacegate.playground.script import Step
from runners.figures import span

_LINK = re.compile(r"\[([^\[\]]*)\]\(http://127\.0\.0\.1[^)]*\)")
_STATUS_COLOURS = {"success": "green", "pending": "yellow", "failure": "red"}


class Transcript:
    def __init__(self, console: Console, bot: Account) -> None:
        self._console = console
        self._bot = bot
        self._bodies: dict[int, str] = {}
        self._standings: dict[int, Text] = {}

    def deed(self, who: str, what: str) -> None:
        self._console.print()
        self._console.print(Text.assemble((who, "bold cyan"), " ", what))

    def step(self, played: Played) -> None:
        step = played.step
        if step.who:
            self.deed(f"{played.number}. {step.who}", describe(step) + (" (webhook lost)" if step.webhook else ""))
        elif step.wait:
            self.deed(f"{played.number}.", f"{span(step.wait.total_seconds())} go by")
        else:
            self.deed(f"{played.number}.", "✗ not as expected" if played.misses else "✓ as expected")
        if played.conversation:
            self.catch_up(played.conversation)

    def catch_up(self, conversation: Conversation) -> None:
        """Prints the bot's new and edited comments, then the labels and status if they changed."""
        self.comments(conversation)
        standing = Text("  labels: ", "dim")
        standing.append(", ".join(sorted(label.name for label in conversation.issue.labels)) or "none")
        if status := status_on(conversation):
            standing.append("\n  status: ").append(
                f"{status.state}, {status.description}", _STATUS_COLOURS[status.state]
            )
        if self._standings.get(conversation.issue.id) != standing:
            self._standings[conversation.issue.id] = standing
            self._console.print(standing)

    def comments(self, conversation: Conversation) -> None:
        for text in list(conversation.issue.comments):
            if text.author == self._bot and self._bodies.get(text.id) != text.body:
                title = f"{self._bot.login} {'edits its comment' if text.id in self._bodies else 'comments'}"
                self._bodies[text.id] = text.body
                # The playground's addresses end with this program, so only a link's words are shown.
                markdown = Markdown(unfolded(_LINK.sub(r"\1", text.body.rpartition("\n<!--")[0])))
                self._console.print(Panel(markdown, title=Text(title), title_align="left", border_style="dim"))


def describe(step: Step) -> str:
    if opened := step.open or step.issue:
        return f"opens {'a pull request' if step.open else 'an issue'}: {opened.title}\n{opened.body}".strip()
    if commit := step.push or step.land:
        paths = [*commit.files, *commit.rename.values(), *commit.delete]
        return (
            f"{'pushes' if step.push else 'lands on the base branch'} a change to {', '.join(paths[:5]) or 'no file'}"
        )
    deeds = (
        (step.review, f"reviews ({step.review}) {step.comment or ''}".strip()),
        (step.comment, f"comments: {step.comment}"),
        (step.inline, f"comments on a line: {step.inline}"),
        (step.rebase, "rebases"),
        (step.label, f"adds the label {step.label} by hand"),
        (step.unlabel, f"removes the label {step.unlabel} by hand"),
        (step.edit, step.edit and f"edits the text of step {step.edit.step} to: {step.edit.to}"),
        (step.erase, f"deletes the comment of step {step.erase}"),
        (step.close, "closes it"),
        (step.reopen, "reopens it"),
    )
    return next((str(words) for is_done, words in deeds if is_done), "does nothing")
