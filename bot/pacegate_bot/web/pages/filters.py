"""The Jinja filters that format times, numbers, charts and the bot's own Markdown."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from pacegate_bot.messages.markdown import unfolded
from pacegate_bot.model.clock import Clock
from pacegate_bot.web.pages import charts
from pacegate_bot.web.pages.flame_graph import flame_graph
from pacegate_runner import figures

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")  # escapes raw HTML


def as_html(markdown: str) -> str:
    """Renders Markdown. Inline styles become classes, for the CSP, and tables scroll and take keyboard focus."""
    html: str = _MARKDOWN.render(markdown).replace(' style="text-align:right"', ' class="number"')
    return html.replace("<table>", '<div class="scrolls" tabindex="0"><table>').replace("</table>", "</table></div>")


def table(clock: Clock) -> dict[str, Callable[..., Any]]:
    def since(at: datetime) -> str:
        return " ".join(figures.span(max((clock() - at).total_seconds(), 1)).split()[:2])

    return {
        "markdown": lambda text: Markup(as_html(unfolded(text))),
        "inline_markdown": lambda text: Markup(_MARKDOWN.renderInline(text)),
        "since": since,
        "moment": lambda at: f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        "figure": figures.figure,
        "size": figures.amount,
        "counted": figures.counted,
        "samples_chart": charts.of_samples,
        "history_chart": charts.of_history,
        "flame_graph": flame_graph,
    }
