"""Writes a container's command and variables as a shell script."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

_IN_BOTH = {
    "CI", "JOB_NAME", "BUILD_ID", "REPO_OWNER", "REPO_NAME", "PULL_NUMBER", "PULL_BASE_REF", "PULL_BASE_SHA",
    "PULL_PULL_SHA",
}  # fmt: skip
_ONLY_IN_PROW = {
    "ARTIFACTS", "BUILD_NUMBER", "JOB_SPEC", "JOB_TYPE", "PROW_JOB_ID", "PULL_HEAD_REF", "PULL_REFS", "PULL_TITLE",
    "SRC_BASE", "SRC_HOST",
}  # fmt: skip
VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_EXPANSION = re.compile(r"(\$\$|\$\(\w+\))")


def script(words: Sequence[str], variables: Mapping[str, str], secrets: Collection[str]) -> str:
    known = _IN_BOTH | _ONLY_IN_PROW | set(secrets)
    lines = []
    for name, value in variables.items():
        lines.append(f"export {name}={_quoted(value, known)}")
        known.add(name)
    return "\n".join([*lines, " ".join(_quoted(word, known) for word in words)])


def missing_variables(text: str) -> list[str]:
    """Those that the script uses and only Prow sets."""
    return sorted(_ONLY_IN_PROW.intersection(re.findall(r"\$\{?(\w+)", text)))


def _quoted(word: str, known: Collection[str]) -> str:
    """Kubernetes turns $$ into $, and $(NAME) into that variable if there is one. All else is literal."""
    done, literal = "", ""
    for piece in _EXPANSION.split(word):
        if _EXPANSION.fullmatch(piece) and piece[2:-1] in known:
            done += (shlex.quote(literal) if literal else "") + f'"${piece[2:-1]}"'
            literal = ""
        else:
            literal += "$" if piece == "$$" else piece
    return done + shlex.quote(literal) if literal or not done else done
