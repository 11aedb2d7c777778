"""Neutralises markers such as `[skip ci]` in text that the bot copies into a commit message, so that CI still runs."""

import re

_MARKER = re.compile(r"\[((?:skip|no)[\s-]+ci|skip[\s-]+actions|(?:ci|actions)[\s-]+skip)\]", re.IGNORECASE)
_TRAILER = re.compile(r"(skip-checks)\s*:\s*(true)", re.IGNORECASE)


def without_skip_markers(text: str) -> str:
    """Rewrite each marker to a form that CI ignores: `(skip ci)` and `skip-checks (true)`."""
    return _TRAILER.sub(r"\1 (\2)", _MARKER.sub(r"(\1)", text))
