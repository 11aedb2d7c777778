"""Translates Prow's regular expressions, which match anywhere, into our patterns, where those say exactly the same.

The expression is multiplied out into alternatives such as `^docs/.*`, and each becomes one pattern. Each expression
must be valid RE2.
"""

import re
from collections import deque
from itertools import product

_MOST_PATTERNS = 50
_MOST_TOKENS = 500
# In an alternative, % stands for any text, * for any text within one name, and ~ for any number of slashes. None of
# them is accepted as a literal.
_MEANINGS = {".*": "%", "[^/]*": "*", "/*": "~", r"\/*": "~"}
_TOKEN = re.compile(r"\.\*|\[\^/\]\*|\\?/\*|\(\?:|\\.|.", re.DOTALL)
# With no | outside a group, so that its anchors hold for all of it.
_PLAIN = re.compile(r"(\^?)(?![*+?])((?:[\w/.*+?-]|\\[.dw/-]|\([\w/.|-]+\))+)(\$?)")
_REPEATED_CHARACTER = re.compile(r"\\.|\[(?:\\.|[^\\])+?\]|([\w/-])\*")


class _Untranslatable(Exception):
    pass


def as_path_filter(expression: str) -> list[str] | dict[str, str]:
    """The value of a job's key that selects the paths in which the expression is found."""
    is_padded = expression != expression.strip()  # the config trims its values
    return as_globs(expression) or {"regex": f"(?:{expression})" if is_padded else expression}


def as_globs(expression: str) -> list[str] | None:
    """For paths, as in .gitignore.

    Only an expression for how paths begin has equal patterns. One for how they end has none, because a pattern that
    matches a folder covers all that is in it: `*.md` would let `notes.md/main.go` skip its tests.
    """
    try:
        globs = list(dict.fromkeys(map(_glob, _multiplied_out(expression))))
    except _Untranslatable:
        return None
    return [glob[1:] if "/" in glob[1:] else glob for glob in globs]  # an inner slash anchors a pattern already


def as_name_patterns(expression: str) -> list[str] | None:
    """For names in which only * is special."""
    try:
        names = [_whole(alternative) for alternative in _multiplied_out(expression)]
    except _Untranslatable:
        return None
    if any("*" in name or "~" in name or not name for name in names):
        return None
    return list(dict.fromkeys(re.sub("%+", "*", name) for name in names))


def as_whole_name(expression: str) -> str:
    """An expression for a branch that matches in full the names in which this one is found."""
    # The config takes `release-*` for a mistaken wildcard. Prow reads it as an expression, and so must we.
    expression = _REPEATED_CHARACTER.sub(lambda found: f"(?:{found[1]})*" if found[1] else found[0], expression)
    if not (plain := _PLAIN.fullmatch(expression)):
        return f".*(?:{expression}).*"
    start, body, end = plain.groups()
    is_open_ended = re.search(r"(?<!\\)\.\*$", body)
    return ("" if start else ".*") + body + ("" if end or is_open_ended else ".*")


def as_literal(name: str) -> str:
    """An expression that matches this name alone."""
    return re.escape(name).replace(r"\-", "-")


def _multiplied_out(expression: str) -> list[str]:
    tokens = deque(_TOKEN.findall(expression))
    if len(tokens) > _MOST_TOKENS or tokens.count("(") + tokens.count("(?:") > _MOST_PATTERNS:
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
        if len(finished) + len(growing) > _MOST_PATTERNS:
            raise _Untranslatable
    return finished + growing


def _meaning(token: str) -> str:
    if token in _MEANINGS:
        return _MEANINGS[token]
    if re.fullmatch(r"[\w/^$-]|\\[./_-]", token, re.ASCII):
        return token[-1]
    raise _Untranslatable


def _whole(alternative: str) -> str:
    """Without its anchors, and with % where it has none."""
    text = alternative[1:] if alternative.startswith("^") else f"%{alternative}"
    text = text[:-1] if text.endswith("$") else f"{text}%"
    if "^" in text or "$" in text:
        raise _Untranslatable
    return text


def _glob(alternative: str) -> str:
    """A pattern anchored with a leading slash."""
    # What may match nothing at an open end adds no condition.
    if not (prefix := re.fullmatch(r"\^([^$^%~]*?)[%~*]*", alternative)):
        raise _Untranslatable
    *folders, start = re.sub(r"\*+", "*", prefix[1]).split("/")
    if not {"", ".", ".."}.isdisjoint(folders) or not (folders or start):
        raise _Untranslatable
    return "/".join(["", *folders, f"{start}*" if start else "**"])
