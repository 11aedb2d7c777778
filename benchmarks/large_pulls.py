"""The peak memory of a real `pacegate serve`, and of the git that it runs, for a very large pull request."""

import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.processes import service_process
from pacegate.playground.rehearsal import status_on
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.clock import system_clock

MB = 2**20
# All the features that read a diff or its commits.
CONFIG = json.dumps({"labels": {"size": True, "needs_rebase": True}, "dco": True, "merge": {}})
FILES = {"OWNERS": "approvers: [ana]", ".github/pacegate.yaml": CONFIG, "table.csv": "0,0,0\n"}


def csv(megabytes: int, seed: int) -> bytes:
    block = b"".join(b"%d,0.%03d,1\n" % (seed, row * (seed + 1) % 1000) for row in range(1000))
    return block * (megabytes * 10**6 // len(block))


@dataclass(frozen=True)
class Case:
    edit: Callable[[], Edit]
    on_the_base: Edit | None = None  # lands after the pull request has branched off


CASES = {
    "One line": Case(lambda: Edit({"a": "1"})),
    "150 MB of CSV, in three equal files": Case(lambda: Edit({f"{n}.csv": csv(50, 0) for n in range(3)})),
    "In three different files": Case(lambda: Edit({f"{n}.csv": csv(50, n) for n in range(3)})),
    "In three nearly equal files": Case(lambda: Edit({f"{n}.csv": csv(50, 0) + b"%d" % n for n in range(3)})),
    "In fifty files": Case(lambda: Edit({f"{n}.csv": csv(3, n) for n in range(50)})),
    "50 MB in a file that the base changed": Case(lambda: Edit({"table.csv": csv(50, 0)}), Edit({"table.csv": "1\n"})),
    "A commit message of 50 MB": Case(lambda: Edit({"a": "1"}, message=csv(50, 0).decode())),
    "100,000 files": Case(lambda: Edit({f"data/part-{n // 300}/sample-{n}.json": "{}" for n in range(100_000)})),
}


@dataclass
class Peaks:
    """Peak memory in bytes. Git's processes are sampled every few milliseconds, each at its high-water mark."""

    service: psutil.Process
    git: int = 0
    together: int = 0

    def sample(self) -> None:
        own = git = 0
        for process in (self.service, *self.service.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                if process.name().startswith("git"):
                    git += _kilobytes(process, "status", "VmHWM")
                else:
                    own += _kilobytes(process, "smaps_rollup", "Pss")
        self.git, self.together = max(self.git, git), max(self.together, own + git)

    @property
    def largest_process(self) -> int:
        return max(_kilobytes(each, "status", "VmHWM") for each in self.service.children())


def _kilobytes(process: psutil.Process, file: str, field: str) -> int:
    found = re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{process.pid}/{file}").read_text(), re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def wait_for_status(world: World, pull: Conversation, peaks: Peaks) -> str:
    deadline = time.monotonic() + 600
    while not (status := status_on(pull)):
        if time.monotonic() > deadline:
            raise TimeoutError("the pull request got no status")
        world.hub.hooks.deliver_all()
        peaks.sample()
        time.sleep(0.002)
    return status.description or ""


def measure(case: Case, folder: Path) -> str:
    with open_world(Setup(people={"ana": "write"}, files=FILES), folder, system_clock) as world:
        stranger = world.hub.account("zed")
        with service_process(world, folder) as (service, _):
            peaks = Peaks(psutil.Process(service.process.pid))
            wait_for_status(world, world.branches.open_pull(stranger, Edit({"warm": "up"}), "Warm up"), peaks)
            edit = case.edit()
            with world.hub.lock:
                pull = world.branches.open_pull(stranger, edit, "Add data")
                if case.on_the_base:
                    world.branches.land(world.hub.account("ana"), case.on_the_base)
            status = wait_for_status(world, pull, peaks)
            sizes = " | ".join(f"{each // MB} MB" for each in (peaks.largest_process, peaks.git, peaks.together))
            return f"{sizes} | {'Too large' if status.startswith('Too large') else 'Reviewed'}"


def main() -> None:
    """Arguments choose the cases whose names contain one of them."""
    print("| The pull request | The worker | Git | All together | Outcome |\n|---|--:|--:|--:|---|")
    for name, case in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            with TemporaryDirectory() as folder:
                print(f"| {name} | {measure(case, Path(folder))} |", flush=True)


if __name__ == "__main__":
    main()
