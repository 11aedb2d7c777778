"""Translates Prow's regular expressions, which match anywhere, into our patterns, where those can say the same.

The expression is multiplied out into alternatives such as `^docs/.*\\.md$`, and each becomes one pattern. One
difference remains: a pattern for a file's name also covers a folder of that name. Each expression must be valid RE2.
"""

import re
from collections import deque
from itertools import product

_MOST_PATTERNS = 50
_MOST_TOKENS = 500
# In an alternative, % stands for any text and * for any text within one name. Neither is accepted as a literal.
_MEANINGS = {".*": "%", "[^/]*": "*"}
_TOKEN = re.compile(r"\.\*|\[\^/\]\*|\(\?:|\\.|.", re.DOTALL)
# With no | outside a group, so that its anchors hold for all of it.
_PLAIN = re.compile(r"(\^?)(?![*+?])((?:[\w/.*+?-]|\\[.dw/-]|\([\w/.|-]+\))+)(\$?)")


class _Untranslatable(Exception):
    pass


def as_globs(expression: str) -> list[str] | None:
    """For paths, as in .gitignore."""
    try:
        globs = list(dict.fromkeys(map(_glob, _multiplied_out(expression))))
    except _Untranslatable:
        return None
    for below in [glob for glob in globs if glob.startswith("/*/**/")]:
        if (at_root := below.removeprefix("/*/**")) in globs:  # together they are the name at any depth
            globs[globs.index(at_root)] = f"/**{at_root}"
            globs.remove(below)
    return [glob[1:] if "/" in glob[1:] else glob for glob in globs]  # an inner slash anchors a pattern already


def as_name_patterns(expression: str) -> list[str] | None:
    """For names in which only * is special."""
    try:
        names = [_whole(alternative) for alternative in _multiplied_out(expression)]
    except _Untranslatable:
        return None
    if any("*" in name or not name for name in names):
        return None
    return list(dict.fromkeys(re.sub("%+", "*", name) for name in names))


def as_whole_name(expression: str) -> str:
    """An expression that matches in full the names in which this one is found."""
    if not (plain := _PLAIN.fullmatch(expression)):
        return f".*(?:{expression}).*"
    start, body, end = plain.groups()
    is_open_ended = re.search(r"(?<!\\)\.\*$", body)
    return ("" if start else ".*") + body + ("" if end or is_open_ended else ".*")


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
    names = re.sub(r"[%*]*%[%*]*", "%", re.sub(r"\*+", "*", _whole(alternative))).split("/")
    if {"", ".", ".."} & set(names):
        raise _Untranslatable
    if names[-1] == "%":
        names[-1] = "**"
    elif names[-1].endswith("%"):  # what lies inside a matching folder matches too
        names[-1] = names[-1][:-1] + "*"
    elif names[-1].endswith("*"):  # so this would reach into folders, where the expression does not
        raise _Untranslatable
    if any("%" in name[1:] for name in names):
        raise _Untranslatable
    return "".join("/*/**" if name == "%" else f"/{name}".replace("%", "**/*") for name in names)
