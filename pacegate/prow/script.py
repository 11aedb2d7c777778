"""Converts a container's command and variables into a shell script and a job's `env`."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

PROWS_GOPATH = "/home/prow/go"
_GOPATH = 'export GOPATH="$HOME/go"'
_IN_BOTH = {
    "CI", "JOB_NAME", "BUILD_ID", "REPO_OWNER", "REPO_NAME", "PULL_NUMBER", "PULL_BASE_REF", "PULL_BASE_SHA",
    "PULL_PULL_SHA",
}  # fmt: skip
_ONLY_IN_PROW = {
    "ARTIFACTS", "BUILD_NUMBER", "JOB_SPEC", "JOB_TYPE", "PROW_JOB_ID", "PULL_HEAD_REF", "PULL_REFS", "PULL_TITLE",
    "SRC_BASE", "SRC_HOST",
}  # fmt: skip
_EXPANSION = re.compile(r"(\$\$|\$\(\w+\))")


@dataclass
class Script:
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    _prelude: list[str] = field(default_factory=list)
    _known: set[str] = field(default_factory=lambda: _IN_BOTH | _ONLY_IN_PROW)

    def add_secret(self, name: str) -> None:
        self.secrets.append(name)
        self._known.add(name)

    def add_variable(self, name: str, value: str) -> None:
        """Add a variable to `env`, or to the script if it uses or replaces another, since `env` is literal."""
        pieces = _EXPANSION.split(value)
        if (name, value) == ("GOPATH", PROWS_GOPATH):
            self.move_gopath()
        elif name in self._known or any(_is_reference(piece, self._known) for piece in pieces):
            self._prelude.append(f"export {name}={_quoted(value, self._known)}")
        else:
            self.env[name] = "".join(map(_unescaped, pieces))
        self._known.add(name)

    def move_gopath(self) -> None:
        """Point GOPATH into the job's home, since Prow's location is not writable."""
        if self._prelude[-1:] != [_GOPATH]:
            self._prelude.append(_GOPATH)
        self._known.add("GOPATH")

    def run_first(self, *commands: str) -> None:
        self._prelude += commands

    def running(self, words: Sequence[str]) -> str:
        return "\n".join([*self._prelude, " ".join(_quoted(word, self._known) for word in words)])


def missing_variables(text: str) -> list[str]:
    """Return the variables that the script uses and only Prow sets."""
    return sorted(_ONLY_IN_PROW.intersection(re.findall(r"\$\{?(\w+)", text)))


def _quoted(word: str, known: Collection[str]) -> str:
    """Quote a word for the shell. As in Kubernetes, $$ becomes $, and $(NAME) expands if NAME is defined."""
    done, literal = "", ""
    for piece in _EXPANSION.split(word):
        if _is_reference(piece, known):
            done += (shlex.quote(literal) if literal else "") + f'"${piece[2:-1]}"'
            literal = ""
        else:
            literal += _unescaped(piece)
    return done + shlex.quote(literal) if literal or not done else done


def _is_reference(piece: str, known: Collection[str]) -> bool:
    return bool(_EXPANSION.fullmatch(piece)) and piece[2:-1] in known


def _unescaped(piece: str) -> str:
    return "$" if piece == "$$" else piece
