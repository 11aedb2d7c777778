"""The manual's pages, taken apart as a Markdown reader sees them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.tools import ROOT

_MARKDOWN = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def name(self):
        return self.path.name

    @cached_property
    def text(self):
        return self.path.read_text()

    @cached_property
    def _tokens(self):
        return _MARKDOWN.parse(self.text)

    def blocks(self, *languages):
        return [each.content for each in self._tokens if each.type == "fence" and each.info in languages]

    @cached_property
    def _inline(self):
        return [child for token in self._tokens for child in token.children or ()]

    @property
    def spans(self):
        """What stands between backticks."""
        return [each.content for each in self._inline if each.type == "code_inline"]

    @property
    def links(self):
        return [each.attrs["href"] for each in self._inline if each.type == "link_open"]

    @property
    def anchors(self):
        """As GitHub makes them: a heading that is repeated gets a number."""
        headings = (self._tokens[index + 1] for index, each in enumerate(self._tokens) if each.type == "heading_open")
        slugs = [re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in headings]
        return {f"{slug}-{n}" if (n := slugs[:index].count(slug)) else slug for index, slug in enumerate(slugs)}

    @cached_property
    def rows(self):
        """Of all its tables: each cell's Markdown, by its column's heading."""
        rows, headings, cells = [], None, None
        for token in self._tokens:
            if token.type == "table_open":
                headings = None
            elif token.type == "tr_open":
                cells = []
            elif token.type == "inline" and cells is not None:
                cells.append(token.content)
            elif token.type == "tr_close":
                rows += [dict(zip(headings, cells, strict=True))] if headings else []
                headings, cells = headings or cells, None
        return rows


def spans_in(cell):
    return re.findall(r"`([^`]+)`", cell)


PAGES = {path.name: Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}
# All but the page whose examples are about what Pacegate does not have yet.
REFERENCE = [page for page in PAGES.values() if page.name != "extending.md"]
