"""The Slurm launcher: one batch job for each Pacegate job, with a private folder on a shared file system."""

import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.launchers import cluster
from pacegate_runner.launchers.cluster import Alive, AllocationState, ClusterError, ClusterRequest, Lost, Names
from pacegate_runner.launchers.handoff import COMMAND, HANDOFF_FILE
from pacegate_runner.workspace.folders import remove

_LOG = "runner.log"
_TIMEOUT_SECONDS = 60
# Variables that Slurm's commands do not inherit. Those of an enclosing allocation would mislead the job's srun, and a
# user's defaults could hide jobs from squeue, make scancel prompt, or make sbatch block.
_WITHHELD = re.compile(
    "PACEGATE_(?!LOCK_DIR|SHARED_GPU)|SLURM_(?!CONF|CLUSTERS|JWT|SACK)|SQUEUE_|SINFO_|SCANCEL_|SBATCH_(WAIT$|ARRAY_INX)"
)
_NO_SUCH_GRES = "Invalid generic resource"
_PREEMPTED = Lost("Slurm pre-empted it", is_preempted=True)
_ENDINGS: dict[str, AllocationState | None] = {
    "PREEMPTED": _PREEMPTED,
    "NODE_FAIL": Lost("its Slurm node failed"),
    "BOOT_FAIL": Lost("its Slurm node did not boot"),
    "TIMEOUT": Lost("its Slurm allocation ran out of time"),
    "DEADLINE": Lost("Slurm could not start it before its deadline"),
    "CANCELLED": Lost("someone cancelled it in Slurm"),
    "OUT_OF_MEMORY": cluster.OUT_OF_MEMORY,
    "COMPLETED": None,  # the runner's log says more
    "FAILED": None,
}
_PAUSED = ("SUSPENDED", "STOPPED")
_HELD = ("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")  # held until someone releases it
_MOVED = "REVOKED"  # to another cluster of a federation, where it has a row of its own
# Reasons for which a job stays pending for ever. Other limits clear when other jobs end.
_NEVER_STARTS = re.compile(
    "PartitionTimeLimit|BadConstraints|DependencyNeverSatisfied|launch.failed"
    "|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin|Max.*Per(Job|Node|Limit)"
)


class _Row(NamedTuple):
    name: str
    state: str
    reason: str
    partitions: str
    preempted_at: str

    @property
    def is_preempted(self) -> bool:
        return self.preempted_at[:1].isdigit()


class Slurm:
    title = "Slurm"

    def __init__(self, names: Names, shared_dir: Path, arguments: Sequence[str] = ()) -> None:
        self.names = names
        self._shared_dir = shared_dir
        self._arguments = arguments
        shared_dir.mkdir(parents=True, exist_ok=True)

    def submit(self, request: ClusterRequest) -> None:
        spec, folder = request.spec, self._folder(request.handoff.claim)
        if spec.image and spec.nodes > 1:
            raise ClusterError("a job on several nodes cannot have an `image`")
        handoff = request.handoff.model_copy(update={"shared_dir": folder})
        try:
            folder.mkdir(mode=0o700)
            (folder / HANDOFF_FILE).touch(mode=0o600)
            (folder / HANDOFF_FILE).write_text(handoff.model_dump_json())
        except OSError as error:
            raise ClusterError(f"its handoff file could not be written: {error}") from error
        own = [f"--job-name={folder.name}", f"--chdir={folder}", f"--output={_LOG}", "--no-requeue"]
        script = f"#!/bin/sh\nexec {shlex.join([sys.executable, '-P', *COMMAND, str(folder / HANDOFF_FILE)])}\n"
        command = "sbatch", *self._arguments, *own, *_resource_options(request)
        try:
            _run(*command, *_gpus(request), script=script)
        except ClusterError as refusal:
            if not (request.handoff.gpus and _NO_SUCH_GRES in str(refusal)) or _counts_gpus():
                raise
            _run(*command, "--exclusive", script=script)  # the runner takes its GPUs from those that the node has

    def allocations(self) -> dict[ClaimedJob, AllocationState]:
        folders = {folder.name for folder in self._shared_dir.glob("pacegate-*")}
        found: dict[str, AllocationState] = dict.fromkeys(folders, Lost("Slurm has no record of it"))
        for row in _queue("--me"):
            is_left = row.name in folders or row.state not in _ENDINGS
            if self.names.claim(row.name) and is_left and row.state != _MOVED:
                found[row.name] = self._state_of(row)
        return {claim: state for name, state in found.items() if (claim := self.names.claim(name))}

    def remove(self, claim: ClaimedJob) -> None:
        _run("scancel", "--quiet", f"--user={os.getuid()}", f"--name={self.names.name(claim)}")
        remove(self._folder(claim))

    def _folder(self, claim: ClaimedJob) -> Path:
        return self._shared_dir / self.names.name(claim)

    def _state_of(self, row: _Row) -> AllocationState:
        if row.state in _PAUSED or (row.is_preempted and row.state in _ENDINGS):
            return _PREEMPTED  # a suspended job would keep its GPU memory, and the pause would be timed
        if row.state in _ENDINGS:
            return _ENDINGS[row.state] or Lost(
                f"its runner ended without a result, and {self._last_log_line(row.name)}"
            )
        if row.state in _HELD:
            return Lost(f"Slurm put it on hold ({row.state})")
        # With several partitions, the reason may apply to only one of them.
        if row.state == "PENDING" and "," not in row.partitions and _NEVER_STARTS.search(row.reason):
            return Lost(f"Slurm would never have started it ({row.reason})")
        if row.state in ("PENDING", "CONFIGURING"):
            return Alive("Slurm to start it" + ("" if row.reason == "None" else f" ({row.reason})"))
        return Alive()

    def _last_log_line(self, name: str) -> str:
        try:
            log = (self._shared_dir / name / _LOG).read_text(errors="replace")
            return f"said: {cluster.last_line(log) or 'nothing'}"
        except OSError:
            return "left no log; the nodes may not share the launcher's --shared-dir"


def is_being_preempted() -> bool:
    """Whether this process's allocation is being pre-empted. Slurm ends the job's steps when the grace time starts."""
    with suppress(ClusterError):
        return any(row.is_preempted for row in _queue(f"--jobs={os.environ['SLURM_JOB_ID']}"))
    return False


def _resource_options(request: ClusterRequest) -> Iterator[str]:
    yield from (f"--nodes={request.spec.nodes}", "--ntasks-per-node=1", f"--time={math.ceil(request.seconds / 60)}")
    if request.mebibytes:
        yield f"--mem={request.mebibytes}M"


def _gpus(request: ClusterRequest) -> Iterator[str]:
    if request.handoff.gpus:
        yield "--gres=" + ":".join(filter(None, ("gpu", request.gpu_type, str(request.handoff.gpus))))


def _counts_gpus() -> bool:
    """Whether the cluster has GPUs as a generic resource. One that only allocates whole nodes does not."""
    return "gpu" in _run("sinfo", "--all", "--noheader", "--format=%G")


def _queue(which: str) -> list[_Row]:
    """List jobs with squeue. Ended jobs stay listed for some minutes, so no accounting database is needed."""
    columns = "--Format=Name:|,State:|,Reason:|,Partition:|,PreemptTime:"
    listing = _run("squeue", which, "--all", "--states=all", "--noheader", columns)
    rows = (line.split("|") for line in listing.splitlines())
    return [_Row(*row) for row in rows if len(row) == len(_Row._fields)]


def _run(*command: str, script: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not _WITHHELD.match(name)}
    try:
        done = subprocess.run(
            command,
            input=script,
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # Ctrl-C is for the launcher
        )
    except OSError as error:
        raise ClusterError(f"{command[0]} cannot be run: {error.strerror}") from error
    except subprocess.TimeoutExpired:
        raise ClusterError(f"{command[0]} gave no answer in {_TIMEOUT_SECONDS} s") from None
    if done.returncode:
        raise ClusterError("; ".join(done.stderr.strip().splitlines()[-3:]) or f"{command[0]} failed")
    return done.stdout
