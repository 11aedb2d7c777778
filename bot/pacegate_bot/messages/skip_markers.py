"""Keeps quoted text in a commit message from telling GitHub Actions to skip that commit's workflows."""

import re

_MARKER = re.compile(r"\[((?:skip|no)[\s-]+ci|skip[\s-]+actions|(?:ci|actions)[\s-]+skip)\]", re.IGNORECASE)
_TRAILER = re.compile(r"(skip-checks)\s*:\s*(true)", re.IGNORECASE)


def without_skip_markers(text: str) -> str:
    """The words stay, in a form that no CI reads: `(skip ci)` and `skip-checks (true)`."""
    return _TRAILER.sub(r"\1 (\2)", _MARKER.sub(r"(\1)", text))
