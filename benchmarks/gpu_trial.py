"""Runs one case of `benchmarks.gpu` before a deadline: makes its commits, measures the truth, and runs the gate."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks import gpu_workloads
from benchmarks.gpu_cases import Case, Outcome, differing
from benchmarks.scratch import commit
from pacegate.playground.processes import PACEGATE
from pacegate_bot.settings.config import CONFIG_PATH
from pacegate_runner.workspace.python import KIT

_SECONDS_TO_STOP = 2  # between SIGTERM and SIGKILL
_SECONDS_OUTSIDE_THE_JOB = 5  # for `compare` to start, and to print what it has when the job's time is up


class NotMeasured(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    case: Case
    folder: Path
    gpu: str | None  # its UUID
    deadline: float  # by `time.monotonic`

    def run(self) -> Outcome:
        sources = Path(gpu_workloads.__file__).parent.glob("*.py")
        commit(self._repository, {f"workloads/{path.name}": path.read_text() for path in sources}, "workloads")
        amount, truth = self._truth()
        commit(self._repository, {CONFIG_PATH: self._config(), gpu_workloads.AMOUNT_FILE: "0"}, "base")
        commit(self._repository, {gpu_workloads.AMOUNT_FILE: str(amount)}, "head")
        report = self.folder / "report.md"
        options = "--job", "case", "--json", "--markdown", str(report), "--python", sys.executable
        found = json.loads(self._last_line("the gate", [*PACEGATE, "compare", "base", "head", *options]))
        if found["problem"] and not differing(found):
            raise NotMeasured(report.read_text())
        return Outcome(truth, found, report.read_text())

    @property
    def _repository(self) -> Path:
        (self.folder / "repository").mkdir(parents=True, exist_ok=True)
        return self.folder / "repository"

    def _truth(self) -> tuple[int, float]:
        """Measures the true slowdown, and returns its amount and size."""
        case = self.case
        if case.known_change or not case.amount:
            return case.amount, case.known_change or 0
        arguments = [case.workload, case.amount, case.truth_seconds, *["--target", case.target] * bool(case.target)]
        command = [sys.executable, "-B", "-m", "workloads.truth", *map(str, arguments)]
        variables = {"PYTHONPATH": str(KIT.parent), "TORCHINDUCTOR_CACHE_DIR": str(self.folder / "inductor")}
        found = json.loads(self._last_line("measuring the true change", command, **variables))
        return found["amount"], found["change"]

    def _config(self) -> str:
        timeout = max(1, int(min(self._seconds_left() - _SECONDS_OUTSIDE_THE_JOB, self.case.timeout)))
        budget = max(1, int(min(self.case.budget, timeout / 1.25)))
        job = {"benchmark": self.case.command, "budget": f"{budget}s", "timeout": f"{timeout}s"}
        tolerance = {"tolerance": f"{100 * self.case.tolerance:g}%"} if self.case.tolerance else {}
        return json.dumps({"jobs": {"case": job | tolerance}})

    def _seconds_left(self) -> float:
        return self.deadline - _SECONDS_TO_STOP - time.monotonic()

    def _variables(self) -> dict[str, str]:
        if self.gpu:
            return {"PACEGATE_DEVICE": "gpu", "CUDA_VISIBLE_DEVICES": self.gpu}
        # These two skip preparations that take longer than compiling the small kernels.
        compilers = {"TORCHINDUCTOR_VEC_ISA_OK": "1", "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0"}
        on_cpu = {"PACEGATE_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu", "OMP_NUM_THREADS": "1"}
        return compilers | on_cpu

    def _own_shared_memory(self) -> list[str]:
        """The command prefix that gives a case its own /dev/shm, if it needs one."""
        if (size := self.case.shared_memory_bytes) is None:
            return []
        if not shutil.which("bwrap"):
            raise NotMeasured("On the CPU this case needs bubblewrap, for a small /dev/shm.")
        return ["bwrap", "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", str(gpu_workloads.SHARED_MEMORY)]

    def _last_line(self, what: str, command: Sequence[str], **variables: str) -> str:
        """Runs a command and returns its last line. It writes to files, since a stray child could keep a pipe open."""
        with TemporaryFile("w+", errors="replace") as output, TemporaryFile("w+", errors="replace") as errors:
            process = subprocess.Popen(
                [*self._own_shared_memory(), *command],
                cwd=self._repository,
                env=os.environ | self._variables() | variables,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            try:
                ending = f"ended with status {process.wait(self._seconds_left())}"
            except subprocess.TimeoutExpired:
                ending = "ran out of time"
            finally:
                _stop(process)
            output.seek(0)
            errors.seek(0)
            if (line := output.read().strip().rpartition("\n")[2]).startswith("{"):
                return line
            raise NotMeasured(f"{what.capitalize()} {ending}.\n{errors.read()[-2000:]}".strip())


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ends its process group. SIGTERM comes first, on which `compare` ends both sides and removes their folders."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.05)
            process.poll()
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)
