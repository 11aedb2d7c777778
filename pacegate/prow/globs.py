"""Translates Prow's unanchored RE2 expressions into glob patterns, where an exactly equivalent pattern exists.

An expression is expanded into alternatives such as `^docs/.*`, and each becomes one pattern.
"""

import re
from collections import deque
from itertools import product

_MAX_PATTERNS = 50
_MAX_TOKENS = 500
# In an alternative, % stands for any text, * for any text within one name, and ~ for any number of slashes. None of
# them is accepted as a literal.
_MEANINGS = {".*": "%", "[^/]*": "*", "/*": "~", r"\/*": "~"}
_TOKEN = re.compile(r"\.\*|\[\^/\]\*|\\?/\*|\(\?:|\\.|.", re.DOTALL)
# An expression with no | outside a group, so that its anchors apply to all of it.
_PLAIN = re.compile(r"(\^?)(?![*+?])((?:[\w/.*+?-]|\\[.dw/-]|\([\w/.|-]+\))+)(\$?)")
_REPEATED_CHARACTER = re.compile(r"\\.|\[(?:\\.|[^\\])+?\]|([\w/-])\*")


class _Untranslatable(Exception):
    pass


def as_path_filter(expression: str) -> list[str] | dict[str, str]:
    """Return the job's path filter for an expression: globs if possible, and otherwise `{regex: …}`."""
    is_padded = expression != expression.strip()  # the config trims its values
    return as_globs(expression) or {"regex": f"(?:{expression})" if is_padded else expression}


def as_globs(expression: str) -> list[str] | None:
    """Return equivalent .gitignore-style path patterns, or None if there are none.

    Only an expression that matches a path's start has any. A pattern that matches a folder covers everything in it,
    so `*.md` is no substitute for a suffix match: it would let `notes.md/main.go` skip its tests.
    """
    try:
        globs = list(dict.fromkeys(map(_glob, _expand(expression))))
    except _Untranslatable:
        return None
    return [glob[1:] if "/" in glob[1:] else glob for glob in globs]  # an inner slash anchors a pattern already


def as_name_patterns(expression: str) -> list[str] | None:
    """Return equivalent patterns for check names, in which only * is special, or None if there are none."""
    try:
        names = [_whole(alternative) for alternative in _expand(expression)]
    except _Untranslatable:
        return None
    if any("*" in name or "~" in name or not name for name in names):
        return None
    return list(dict.fromkeys(re.sub("%+", "*", name) for name in names))


def as_whole_name(expression: str) -> str:
    """Rewrite an unanchored branch expression as one that must match the whole name."""
    # The config rejects `release-*` as a mistaken wildcard, so a repeated character is put in a group.
    expression = _REPEATED_CHARACTER.sub(lambda found: f"(?:{found[1]})*" if found[1] else found[0], expression)
    if not (plain := _PLAIN.fullmatch(expression)):
        return f".*(?:{expression}).*"
    start, body, end = plain.groups()
    is_open_ended = re.search(r"(?<!\\)\.\*$", body)
    return ("" if start else ".*") + body + ("" if end or is_open_ended else ".*")


def as_literal(name: str) -> str:
    """Return an expression that matches only this name."""
    return re.escape(name).replace(r"\-", "-")


def _expand(expression: str) -> list[str]:
    tokens = deque(_TOKEN.findall(expression))
    if len(tokens) > _MAX_TOKENS or tokens.count("(") + tokens.count("(?:") > _MAX_PATTERNS:
        raise _Untranslatable
    return _alternatives(tokens)


def _alternatives(tokens: deque[str]) -> list[str]:
    finished: list[str] = []
    growing = [""]
    while tokens and (token := tokens.popleft()) != ")":
        if token == "|":
            finished, growing = finished + growing, [""]
            continue
        choices = _alternatives(tokens) if token in ("(", "(?:") else [_meaning(token)]
        if tokens and tokens[0] == "?":
            tokens.popleft()
            choices = ["", *choices]
        growing = [start + end for start, end in product(growing, choices)]
        if len(finished) + len(growing) > _MAX_PATTERNS:
            raise _Untranslatable
    return finished + growing


def _meaning(token: str) -> str:
    if token in _MEANINGS:
        return _MEANINGS[token]
    if re.fullmatch(r"[\w/^$-]|\\[./_-]", token, re.ASCII):
        return token[-1]
    raise _Untranslatable


def _whole(alternative: str) -> str:
    """Remove an alternative's anchors, and put % at each end that had none."""
    text = alternative[1:] if alternative.startswith("^") else f"%{alternative}"
    text = text[:-1] if text.endswith("$") else f"{text}%"
    if "^" in text or "$" in text:
        raise _Untranslatable
    return text


def _glob(alternative: str) -> str:
    """Convert one alternative into a pattern that is anchored with a leading slash."""
    # Trailing wildcards add no condition, since they can match the empty string.
    if not (prefix := re.fullmatch(r"\^([^$^%~]*?)[%~*]*", alternative)):
        raise _Untranslatable
    *folders, start = re.sub(r"\*+", "*", prefix[1]).split("/")
    if not {"", ".", ".."}.isdisjoint(folders) or not (folders or start):
        raise _Untranslatable
    return "/".join(["", *folders, f"{start}*" if start else "**"])
