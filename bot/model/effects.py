"""Things that happen once. They are stored with the command that caused them, then carried out."""

from dataclasses import dataclass
from typing import Literal

from bot.model.builds import Commits
from runners.protocol import JobSpec


@dataclass(frozen=True)
class Comment:
    body: str
    kind: Literal["comment"] = "comment"


@dataclass(frozen=True)
class Relabel:
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    kind: Literal["relabel"] = "relabel"


@dataclass(frozen=True)
class Reassign:
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    kind: Literal["reassign"] = "reassign"


@dataclass(frozen=True)
class RunJobs:
    commits: Commits
    specs: tuple[JobSpec, ...]


@dataclass(frozen=True)
class CancelBuild:
    build_id: int
    because: str


Write = Comment | Relabel | Reassign
Effect = Write | RunJobs | CancelBuild
