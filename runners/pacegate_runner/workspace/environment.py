"""A side of a job (the base or the head): its folders and environment variables, and how its commands start."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path

from pacegate_runner.protocol import BASE_ALONE, JobSpec
from pacegate_runner.workspace.change import Change
from pacegate_runner.workspace.import_check import ImportCheck
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.observation_folder import ObservationFolder
from pacegate_runner.workspace.process import JobProblem, Process, Watchdog, ending
from pacegate_runner.workspace.project import Project, find_project
from pacegate_runner.workspace.pytest_plugin import PytestPlugin
from pacegate_runner.workspace.sandbox import PARTS, Sandbox, open_sandbox
from pacegate_runner.workspace.sandbox_limits import SandboxLimits
from pacegate_runner.workspace.sandboxed_process import SandboxCommand
from pacegate_runner.workspace.site_hooks import find_sites
from pacegate_runner.workspace.start_up import StartUp

_CHECKS_VARIABLE = "PACEGATE_CHECKS"
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SEARCHES = 2  # look for environments before the first two runs, since `setup` or the first run may create them


class Side:
    """One version of the code, with its own checkout, home, temporary folder and Python environment.

    `name` is `base` or `head`. Both have four letters, because the length of paths and variables can affect timings.
    The runner may write to `checkout` only until the first command starts. After that its contents are untrusted.
    """

    def __init__(
        self,
        name: str,
        root: Path,
        machine: Machine,
        variables: Mapping[str, str],
        watchdog: Watchdog,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.name = name
        self.watchdog = watchdog
        self.folder = root / name
        self.checkout = self.folder / "checkout"
        self._sandbox = sandbox or open_sandbox(machine, JobSpec(name=name), root, watchdog)
        self.inside = self._sandbox.place(self.checkout)  # the checkout, as the job sees it
        self.after_run: Callable[[], None] = lambda: None  # called after `run` succeeds
        self.setup_problem: str | None = None  # why the base's setup failed; the head may be the fix
        self.start_up = StartUp(self._sandbox, self.folder)
        self.pytest_plugin = PytestPlugin(self._sandbox, self.folder)
        self.check_variables: Mapping[str, str] | None = None  # unless it is None, `pacegate_bench.check` records
        self._benchmark_runs = 0
        self.observed = ObservationFolder(self._sandbox, self.folder)
        self.project: Project | None = None  # for a benchmark with any Python
        self.change: Change | None = None  # for the head of a comparison
        self._variables = variables
        self._imports: ImportCheck | None = None
        for part in PARTS:
            (self.folder / part).mkdir(parents=True)

    def start(
        self,
        command: str,
        *,
        keep: bool = False,
        sockets: Mapping[str, Path] | None = None,
        log: Callable[[str], None] | None = None,
    ) -> Process:
        """Start a command. `keep` marks a benchmark: its output is kept, and its imports are checked when it ends."""
        workdir, imports = self._workdir, self._imports if keep else None
        environment = self._environment(is_benchmark=keep)
        self._benchmark_runs += keep
        sites = list(find_sites(self.folder)) if keep and self._benchmark_runs <= _SEARCHES else []
        if keep:
            self.start_up.prepare()
            self.pytest_plugin.prepare(sites, next(iter((sockets or {}).values()), None))
            paths = self.start_up.search_path, environment["PYTHONPATH"], self.pytest_plugin.search_path
            environment["PYTHONPATH"] = _joined(*paths)
            environment |= self.observed.variables(environment["PYTHONPATH"])
        if imports:
            imports.watch(sites)
            environment["PYTHONPATH"] = _joined(imports.search_path, environment["PYTHONPATH"])
        if keep and self.check_variables is not None:
            prefix = self._sandbox.place(self.folder / "tmp") / self.checks_prefix.name
            environment |= {_CHECKS_VARIABLE: str(prefix), **self.check_variables}
        arguments = self._sandbox.shell(command)
        process = self._start(
            SandboxCommand(arguments, workdir, environment, keep=keep, sockets=sockets or {}, log=log)
        )
        if imports:
            process.review = lambda has_succeeded: imports.check(has_succeeded=has_succeeded)
        return process

    @property
    def checks_prefix(self) -> Path:
        """How the paths of the latest benchmark's checks begin, within `folder`."""
        return Path("tmp", f"pacegate-checks-{self._benchmark_runs:06}-")

    def enable_import_check(self) -> None:
        """Record which packages a benchmark must import from the checkout. Call it before the first command."""
        self.project = project = find_project(self.checkout, self._sandbox.spec.workdir)
        self._imports = ImportCheck(project, self._sandbox, self.folder) if project else None

    def run(self, what: str, command: str) -> None:
        """Run a command, and raise JobProblem if it fails. `what` names it in the message."""
        self._finish(what, self.start(command))
        self.after_run()

    def set_up(self, command: str, withheld: Collection[str] = ()) -> None:
        """Run the job's `setup`, without the `withheld` variables. It has the network if the operator allows that."""
        setup = SandboxCommand(self._sandbox.shell(command), self._workdir, self._environment(withheld), is_setup=True)
        self._finish("its setup", self._start(setup))

    def make_ready(self) -> None:
        """Build the Python environment now, so that the first command does not wait for it."""
        _ = self._workdir

    def blame(self, text: str) -> str:
        return BASE_ALONE + text if self.name == "base" else text

    @cached_property
    def _workdir(self) -> Path:
        named = self._sandbox.spec.workdir
        checkout, workdir = (Path(os.path.realpath(path)) for path in (self.checkout, self.checkout / named))
        if not (workdir.is_relative_to(checkout) and workdir.is_dir()):
            raise JobProblem(self.blame(f"its workdir, {named}, is not a folder inside the checkout"))
        self._sandbox.chown_to_job_user(self.folder)
        if not self._has_python():
            self._make_python()
        return self.inside / workdir.relative_to(checkout)

    def _has_python(self) -> bool:
        return os.path.lexists(self.folder / "python/pyvenv.cfg")

    def _make_python(self) -> None:
        # Run from /, so that no module of the checkout is imported.
        arguments, environment = self._sandbox.venv_command(self.folder), self._sandbox.environment() | self._places()
        with self._sandbox.start(self.folder, SandboxCommand(arguments, Path("/"), environment)) as process:
            if status := process.wait():
                raise self._sandbox.venv_error(f"Python {ending(status)} while it made the job's environment")

    def _start(self, command: SandboxCommand) -> Process:
        process = self._sandbox.start(self.folder, command)
        limits = SandboxLimits(process.tree, self._sandbox.memory_limit, self.folder)

        def inspect() -> None:
            if problem := limits.exceeded():
                raise JobProblem(self.blame(problem))

        process.inspect = inspect
        return process

    def _finish(self, what: str, process: Process) -> None:
        with process:
            if status := process.wait():
                raise JobProblem(self.blame(f"{what} {ending(status)}"))

    def _places(self) -> dict[str, str]:
        parts = {"HOME": "home", "TMPDIR": "tmp"}
        return {name: str(self._sandbox.place(self.folder / part)) for name, part in parts.items()}

    def _environment(self, withheld: Collection[str] = (), *, is_benchmark: bool = False) -> dict[str, str]:
        given = {"PATH": _USUAL_PATH, **self._sandbox.environment(), "LC_ALL": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        if is_benchmark:
            given = self.start_up.variables(given)
        elif self._sandbox.spec.benchmark:
            given = self.start_up.unshared(given)
        kit = self._sandbox.kit_path(self.folder)
        given["PYTHONPATH"] = _joined(str(kit), given.get("PYTHONPATH", ""))  # for any Python
        own = {name: value for name, value in self._variables.items() if name not in withheld}
        own |= {name: _composed(name, own[name], given.get(name, "")) for name in _SEARCH_PATHS if name in own}
        environment = given | own | self._places()
        if self._has_python():
            python = self._sandbox.place(self.folder / "python")
            environment |= {"VIRTUAL_ENV": str(python), "PATH": _joined(str(python / "bin"), environment["PATH"])}
        return environment


def _composed(name: str, own: str, given: str) -> str:
    """Prepend a job's search path to the machine's, or insert the machine's where the job wrote `$PATH`."""
    entries, marks = own.split(os.pathsep), (f"${name}", f"${{{name}}}")
    if not any(entry in marks for entry in entries):
        entries.append(marks[0])
    return _joined(*(given if entry in marks else entry for entry in entries))


def _joined(*entries: str) -> str:
    return os.pathsep.join(filter(None, entries))
