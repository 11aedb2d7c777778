"""Runs jobs from a stand-in GitHub directly on a Machine, without the service."""

from dataclasses import dataclass, replace

from pacegate.playground.github.bare import Edit
from pacegate_runner.measure.gate import Gate
from pacegate_runner.protocol import JobResult, JobSpec
from pacegate_runner.workspace.checkout import Checkouts, Remote
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.prepare import prepare_sides
from pacegate_runner.workspace.process import JobProblem, RunnerFault, Watchdog


@dataclass(frozen=True)
class Outcome:
    result: JobResult
    log: str

    @property
    def problem(self):
        return self.result.problem

    @property
    def lines(self):
        """What the job itself printed."""
        return [line for line in self.log.splitlines() if not line.startswith("» ")]


class Workshop:
    def __init__(self, world, machine, work_dir):
        self.world, self.machine, self.work_dir = world, machine, work_dir
        self.url = f"{world.hub.url}/{world.repository.full_name}.git"
        self.base = self.head = world.repository.branches["main"]
        self.always_fetches = False
        work_dir.mkdir()

    def land(self, files):
        self.base = self.head = self.world.branches.land(self.world.hub.account("ana"), Edit(files))

    def propose(self, files):
        self.head = self.world.branches.open_pull(self.world.hub.account("ana"), Edit(files), "Change").issue.head_sha

    def grant(self, **grants):
        self.isolate(grants=replace(self.machine.isolation.grants, **grants))

    def isolate(self, **isolation):
        self.machine = replace(self.machine, isolation=replace(self.machine.isolation, **isolation))

    def _remote(self, spec):
        """A fetch takes longer than most of these jobs, so only those that are about fetching make one."""
        objects = self.world.hub.directory / f"{self.world.repository.full_name}.git/objects"
        fetches = self.always_fetches or self.machine.cache_dir or spec.side == "base"
        return Remote(self.url, local_objects=() if fetches else (objects,))

    def run(self, run=None, *, sandboxed=True, is_pull=True, variables=(), **keys):
        options = {name: keys.pop(name) for name in ("after_checkout",) if name in keys}
        spec, said = JobSpec(name="job", run=run, **keys), []
        watchdog = Watchdog(said.append, spec.timeout_seconds)
        isolation = self.machine.isolation if sandboxed else replace(self.machine.isolation, bubblewrap=None)
        machine = replace(self.machine, isolation=isolation)
        variables = {"PULL_BASE_REF": "main", "PULL_PULL_SHA": self.head, **spec.env, **dict(variables)}
        with job_folder(self.work_dir) as root:
            checkouts = Checkouts(self._remote(spec), self.base, self.head, spec, watchdog)
            try:
                onto = "main" if is_pull else None
                first, base = prepare_sides(checkouts, spec, root, machine, variables, onto, **options)
                result = Gate(spec.benchmark, base or first, first, machine).run() if spec.benchmark else JobResult()
                if run:
                    first.run("the command", run)
            except JobProblem as problem:
                result = JobResult(problem=str(problem), is_runners_fault=isinstance(problem, RunnerFault))
        return Outcome(result, "".join(said))
