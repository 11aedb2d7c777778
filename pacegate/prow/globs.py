"""Translates a regular expression on paths into .gitignore patterns, where those can say the same.

The expression is multiplied out into alternatives such as `^docs/.*\\.md$`, and each becomes one pattern. One
difference remains: a pattern for a file's name also covers a folder of that name.
"""

import re
from collections import deque
from itertools import product

_MOST_PATTERNS = 50
_MOST_TOKENS = 500
# In an alternative, % stands for any text and * for any text within one name. Neither is accepted as a literal.
_MEANINGS = {".*": "%", "[^/]*": "*"}
_TOKEN = re.compile(r"\.\*|\[\^/\]\*|\(\?:|\\.|.", re.DOTALL)


class _Untranslatable(Exception):
    pass


def as_globs(expression: str) -> list[str] | None:
    """The expression must be valid RE2."""
    tokens = deque(_TOKEN.findall(expression))
    if len(tokens) > _MOST_TOKENS or tokens.count("(") + tokens.count("(?:") > _MOST_PATTERNS:
        return None
    try:
        globs = list(dict.fromkeys(map(_glob, _alternatives(tokens))))
    except _Untranslatable:
        return None
    for below in [glob for glob in globs if glob.startswith("/*/**/")]:
        if (at_root := below.removeprefix("/*/**")) in globs:  # together they are the name at any depth
            globs[globs.index(at_root)] = f"/**{at_root}"
            globs.remove(below)
    return [glob[1:] if "/" in glob[1:] else glob for glob in globs]  # an inner slash anchors a pattern already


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


def _glob(alternative: str) -> str:
    """A pattern anchored with a leading slash."""
    path = alternative[1:] if alternative.startswith("^") else f"%{alternative}"
    path = path[:-1] if path.endswith("$") else f"{path}%"
    names = re.sub(r"[%*]*%[%*]*", "%", re.sub(r"\*+", "*", path)).split("/")
    if "^" in path or "$" in path or {"", ".", ".."} & set(names):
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
