"""Bisects a range of a local repository, and keeps its state on disk for as long as it is unfinished."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from pacegate.local.comparison import LocalRun
from pacegate.local.repository import Version
from pacegate_runner.figures import counted
from pacegate_runner.measure.bisector import Bisector, BrokenEnd
from pacegate_runner.measure.commit_sides import CommitSides
from pacegate_runner.protocol import JobSpec
from pacegate_runner.verdict.bisection.analysis import Analysis
from pacegate_runner.verdict.bisection.state import BisectionState
from pacegate_runner.workspace.checkout import Checkouts
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import JobProblem

_TAIL_LINES = 15
_HASHED_BYTES = 2**20


class StateFile:
    """An unfinished bisection's state. Its name is a hash of all that the pairs depend on."""

    def __init__(self, *key: object) -> None:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        self.path = home / "pacegate/bisections" / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.json"

    def load(self) -> BisectionState | None:
        try:
            return BisectionState.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise JobProblem(f"the saved bisection {self.path} cannot be read; start again with --restart") from None

    def save(self, state: BisectionState) -> None:
        if not state.pairs:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (draft := self.path.with_suffix(f".{os.getpid()}")).open("w", encoding="utf-8") as file:
            file.write(state.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)


def bisect(run: LocalRun, spec: JobSpec, good: Version, bad: Version, *, restart: bool) -> tuple[Analysis, StateFile]:
    assert spec.benchmark is not None
    commits = tuple(run.repository.first_parents(good, bad))
    run.unshown = "» On the", "» Checking out", "» Setting up the head", "» Taking from"
    machine, watchdog = run.begin(spec)
    if commits[0] != good.sha:
        fork = commits[0][:9]
        watchdog.say(f"{good.name} is not a first-parent ancestor of {bad.name}; starting where it forks off, {fork}")
        good = Version(fork, commits[0])
    scripts = run.scripts(spec)
    file = StateFile(commits[0], commits[-1], *_identity(spec, machine, scripts))
    if restart:
        file.delete()
    if state := file.load():
        watchdog.say(f"Resuming after {counted(len(state.pairs), 'pair')}; --restart discards them")

    def checkouts(commit: int) -> Checkouts:
        return Checkouts(run.repository.remote, commits[0], commits[commit], spec, watchdog)

    without_image = spec.model_copy(update={"image": None})
    sides = CommitSides(without_image, checkouts, run.scratch, machine, spec.env, run.adding(scripts))
    bisector = Bisector(spec.benchmark, sides, machine, watchdog, state or BisectionState(commits=commits), file.save)
    try:
        return bisector.run(), file
    except BrokenEnd as problem:
        output = [line for line in run.tail.rpartition("» Checking out")[2].splitlines() if not line.startswith("» ")]
        failure = f"{(bad if problem.commit else good).name} cannot be measured: {problem}"
        raise JobProblem("\n".join([*output[1:][-_TAIL_LINES:], failure])) from None


def _identity(spec: JobSpec, machine: Machine, scripts: Mapping[str, bytes]) -> Iterator[object]:
    """Yield what a pair depends on besides its commits. The budget is left out, so that a rerun can have more."""
    assert spec.benchmark is not None
    yield spec.model_dump_json(exclude={"timeout_seconds": True, "benchmark": {"budget_seconds"}})
    yield from (str(machine.device), machine.python.executable, sorted(scripts.items()))
    for word in re.findall(r"(?<![\w.])~?/[^\s'\";:]+", f"{spec.benchmark.command} {spec.setup}"):
        with suppress(OSError, RuntimeError):  # a script outside the repository
            if (path := Path(word).expanduser()).is_file():
                with path.open("rb") as file:
                    yield file.read(_HASHED_BYTES)
