"""Finds the sections and checkboxes of a pull request's description, and compares them with the template's."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from pacegate_bot.commands.visible import HTML_COMMENT, lines_outside_code

_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_BOLD_LEAD = re.compile(r"\*\*([^*\n]+)\*\*:?")  # many templates have these for headings
_BOLD_LEVEL = 7
_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\[([ xX]{0,3})\]\s+(\S.*)")


class Box(NamedTuple):
    text: str
    is_done: bool  # ticked, or struck through as not applying


class _Heading(NamedTuple):
    name: str
    level: int
    line: int
    next_line: int
    rest: str = ""  # the text that follows it on the same line


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _headings(lines: list[str]) -> Iterator[_Heading]:
    tokens = _MARKDOWN.parse("\n".join(lines))
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.map:
            yield _Heading(inline.content, int(token.tag[1]), token.map[0], token.map[1])
        elif token.type == "paragraph_open" and token.map and token.level == 0:
            for number in range(*token.map):
                if lead := _BOLD_LEAD.match(lines[number]):
                    yield _Heading(lead[1], _BOLD_LEVEL, number, number + 1, lines[number][lead.end() :])


def section(markdown: str, name: str) -> str | None:
    """Return the text under a heading, with its subsections. Names match regardless of case, emoji and punctuation."""
    lines = re.split(r"\r\n|\r|\n", HTML_COMMENT.sub("", markdown))
    headings = list(_headings(lines))
    for index, heading in enumerate(headings):
        if _plain(heading.name) == _plain(name):
            end = next((each.line for each in headings[index + 1 :] if each.level <= heading.level), len(lines))
            return "\n".join([heading.rest, *lines[heading.next_line : end]]).strip()
    return None


def is_filled_in(markdown: str, template: str, name: str) -> bool:
    written = (section(markdown, name) or "").split()
    return bool(written) and written != (section(template, name) or "").split()


def boxes(markdown: str) -> list[Box]:
    found = filter(None, map(_BOX.match, lines_outside_code(markdown)))
    return [Box(each[2].strip(), "x" in each[1].lower() or each[2].startswith("~")) for each in found]
