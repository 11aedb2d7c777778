"""Extracts the lines of a Markdown text that can hold commands: those outside code, quotes and HTML comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

HIDDEN = "\ufffc"  # stands in for what was left out, so the text around it cannot join into a command

HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)

_LINE_END = re.compile(r"\r\n|\r|\n")
# Without these rules, text tokens keep the characters and indentation that were typed.
_MARKDOWN = MarkdownIt("commonmark").disable(["newline", "emphasis", "entity", "text_join"])
_ONLY_TAGS = re.compile(r"""(?:\s*</?[a-z](?:[^<>"']|"[^"]*"|'[^']*')*>)+\s*""", re.IGNORECASE)
_HTML_MARK = re.compile(r"<!--|-->|<(/?)(?:blockquote|code|pre|script|style|textarea)\b", re.IGNORECASE)
# Inside a line, these tags are shown as text, as in Vec<Style>, and hide nothing after them.
_SHOWN_AS_TEXT = re.compile(r"</?(script|style|textarea)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    text: str
    at_margin: bool  # typed in column 0, not after a bullet or heading mark
    with_code: str  # the text with its code spans' contents, which may be a command's argument
    typed: str


def visible_lines(markdown: str) -> Iterator[Line]:
    source = _LINE_END.split(markdown)
    html = _OpenHtml()
    quote_depth = 0
    for block in _MARKDOWN.parse(markdown):
        if block.tag == "blockquote":
            quote_depth += block.nesting
        elif block.type == "html_block":
            for line in _lines_under_tags(block.content, html):
                if not quote_depth:
                    yield Line(line.strip(), at_margin=True, with_code=line.strip(), typed=line.strip())
        elif block.type == "inline" and block.map and not quote_depth:
            first_words = {re.split(r"[\s<`]", line, maxsplit=1)[0] for line in source[slice(*block.map)]}
            tokens = block.children or []
            visible = [_visible_text(token, html) for token in tokens]
            quoted = [
                token.content if token.type == "code_inline" else text
                for token, text in zip(tokens, visible, strict=True)
            ]
            texts, with_codes = "".join(visible).split("\n"), "".join(quoted).split("\n")
            # A code span or comment that spans lines joins them, so `texts` no longer lines up with the source.
            sources = source[slice(*block.map)] if block.map[1] - block.map[0] == len(texts) else with_codes
            for text, with_code, typed in zip(texts, with_codes, sources, strict=True):
                if words := text.split():
                    at_margin = not text[0].isspace() and words[0] in first_words
                    yield Line(text.strip(), at_margin, with_code.strip(), typed.strip())


def lines_outside_code(markdown: str) -> Iterator[str]:
    """The source lines outside code blocks, HTML comments and HTML quoting elements."""
    source = _LINE_END.split(markdown)
    for block in _MARKDOWN.parse(markdown):
        if block.type in ("fence", "code_block") and block.map:
            source[slice(*block.map)] = [""] * (block.map[1] - block.map[0])
    html = _OpenHtml()
    for line in source:
        if not html.hides_text:
            yield line
        html.follow(line)


def _lines_under_tags(block: str, html: "_OpenHtml") -> Iterator[str]:
    """Commands directly below a tag, such as a pasted image's. Markdown parses them as HTML; GitHub shows them."""
    is_clear = True
    for line in block.split("\n"):
        is_command = line.startswith("/") and not {"<", "`"} & set(line)
        if is_clear and is_command and not html.hides_text:
            yield line
        is_clear = is_clear and (is_command or bool(_ONLY_TAGS.fullmatch(line)))
        html.follow(line)


def _visible_text(token: Token, html: "_OpenHtml") -> str:
    if token.type == "html_inline":
        if not _SHOWN_AS_TEXT.match(token.content):
            html.follow(token.content)
        return " " if token.content.startswith("<!--") else HIDDEN
    if html.hides_text:
        return HIDDEN
    if token.type == "hardbreak":
        return "\n"
    if token.type == "text_special":
        return token.markup
    return token.content if token.type == "text" else HIDDEN


class _OpenHtml:
    """Tracks raw HTML, in which a comment or a quoting element can stay open across paragraphs."""

    def __init__(self) -> None:
        self._in_comment = False
        self._depth = 0

    @property
    def hides_text(self) -> bool:
        return self._in_comment or self._depth > 0

    def follow(self, html: str) -> None:
        for mark in _HTML_MARK.finditer(html):
            if mark[0] in ("<!--", "-->"):
                self._in_comment = mark[0] == "<!--"
            elif not self._in_comment:
                self._depth = max(0, self._depth + (-1 if mark[1] else 1))
