"""Resolves the `needs` between jobs: which jobs must run for others, and when a blocked job starts or is skipped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pacegate_bot.model.builds import REUSED_WITHIN, Build, Commits, Job, State, name_on_base
from pacegate_bot.model.effects import CancelBuild, Effect, Skip, Unblock
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import Input, JobSpec, SideName

Run = tuple[str, SideName]


@dataclass(frozen=True)
class JobGraph:
    """The configured jobs, and their runs in the builds of one head. `builds` are oldest first."""

    jobs: Mapping[str, JobConfig]
    builds: Sequence[Build]
    is_overridden: Callable[[str], object] = lambda name: False  # no job waits for an overridden one

    @cached_property
    def current(self) -> dict[str, tuple[Build, Job]]:
        """The newest run of each job on the head. One that was cancelled does not count."""
        runs = ((build, job) for build in self.builds for job in build.jobs)
        return {job.name: (build, job) for build, job in runs if job.state is not State.CANCELLED}

    def runs_for(self, names: Sequence[str]) -> list[Run]:
        """The runs of these jobs: on the head, and on the base too if coverage is compared with it."""
        runs: list[Run] = [(name, "head") for name in names]
        return runs + [(name, "base") for name in names if self.jobs[name].coverage and self.jobs[name].check_base]

    def plan(self, wanted: Sequence[Run], commits: Commits, now: datetime, *, retries: bool) -> list[JobSpec]:
        """The specs of the wanted runs, and of their unavailable dependencies. `retries` reruns a failed dependency."""
        specs: dict[Run, JobSpec] = {}
        compared = self.producers_for(name for name, _ in wanted if self.jobs[name].spec(name).compares)

        def is_available(need: Run) -> bool:
            if (found := self._newest(need)) is None:
                return False
            build, job = found
            if {job.spec.outputs, self.as_run(self.builds[-1])[job.name].outputs} != {self.jobs[job.name].outputs}:
                return False
            if job.spec.outputs and (build.base_sha != commits.base_sha or now - (job.ended_at or now) > REUSED_WITHIN):
                return False
            return job.state.is_active or _has_succeeded(job) or not (retries or self.should_rerun(job))

        def is_available_on_both(name: str) -> bool:
            """Whether both sides' outputs are available from one build. Across builds, dependencies could differ."""
            runs: list[Run] = [(name, "head"), (name, "base")]
            build_ids = {found[0].id for run in runs if (found := self._newest(run))}
            return len(build_ids) == 1 and all(is_available(run) and run not in wanted for run in runs)

        def add(run: Run) -> None:
            name, side = run
            if run not in specs:
                needs = tuple(each for each in self.jobs[name].needs if each in self.jobs)  # defined on this branch
                specs[run] = spec = self.jobs[name].spec(name).model_copy(update={"side": side, "needs": needs})
                for need in self._needs_of(spec, self.jobs):
                    is_met = is_available_on_both(need[0]) if need[0] in compared else is_available(need)
                    if not is_met:
                        add(need)

        for run in wanted:
            add(run)
        return list(specs.values())

    def moves(self) -> dict[str, Effect]:
        """The effects that unblock or skip the blocked jobs whose dependencies have finished."""
        blocked = ((build, job) for build in self.builds for job in build.all_jobs if job.state is State.BLOCKED)
        return {f"move-{job.id}": move for build, job in blocked if (move := self._move(build, job))}

    def should_rerun(self, job: Job) -> bool:
        """Whether the job was skipped for a reason that no longer applies."""
        newest = (self._newest(need) for need in self._needs_of(job.spec, self.jobs))
        return job.state is State.SKIPPED and all(
            found and (_has_succeeded(found[1]) or self.should_rerun(found[1])) for found in newest
        )

    def _move(self, build: Build, job: Job) -> Effect | None:
        inputs, is_waiting = [], False
        for name, side in self._needs_of(job.spec, self.as_run(build)):
            needed = next((each for origin, each in self._runs((name, side)) if _is_usable(origin, each, build)), None)
            if needed is None or not (needed.state.is_active or _has_succeeded(needed)):
                return Skip(job.id, name if side == "head" else name_on_base(name, build.base_ref))
            is_waiting |= needed.state.is_active
            if needed.spec.outputs:
                inputs.append(Input(job_id=needed.ran_as, name=name, side=side))
        return None if is_waiting else Unblock(job.id, tuple(inputs))

    def _needs_of(self, spec: JobSpec, defined: Mapping[str, JobConfig | JobSpec]) -> Iterator[Run]:
        """The runs that a job waits for: dependencies with outputs on each of its sides, others on the head only."""
        sides: tuple[SideName, ...] = ("head", "base") if spec.compares else (spec.side,)
        for name in (each for each in spec.needs if each in defined):
            if defined[name].outputs:
                yield from ((name, side) for side in sides)
            elif not self.is_overridden(name):
                yield name, "head"

    def producers_for(self, names: Iterable[str]) -> set[str]:
        """The jobs whose outputs these use, directly or through others."""
        return self.needed_by(names, only_with_outputs=True)

    def needed_by(self, names: Iterable[str], *, only_with_outputs: bool = False) -> set[str]:
        """The jobs that these list under `needs`, directly or through others."""
        followed = {name for name, job in self.jobs.items() if job.outputs or not only_with_outputs}
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            needs = followed.intersection(self.jobs[waiting.pop()].needs) - found
            waiting += needs
            found |= needs
        return found

    def as_run(self, build: Build) -> dict[str, JobSpec]:
        """The job specs as of this build. A build keeps its definitions even if the config changes."""
        return {job.name: job.spec for each in self.builds if each.id <= build.id for job in each.all_jobs}

    def _newest(self, run: Run) -> tuple[Build, Job] | None:
        return next(self._runs(run), None)

    def _runs(self, run: Run) -> Iterator[tuple[Build, Job]]:
        for build in reversed(self.builds):
            found = (job for job in build.all_jobs if (job.name, job.spec.side) == run)
            yield from ((build, job) for job in found if job.state is not State.CANCELLED)


def cancellations(builds: Iterable[Build], because: str) -> dict[str, Effect]:
    return {f"cancel-{build.id}": CancelBuild(build.id, because) for build in builds if build.is_busy}


def _is_usable(origin: Build, needed: Job, build: Build) -> bool:
    return not needed.spec.outputs or origin.base_sha == build.base_sha


def _has_succeeded(job: Job) -> bool:
    """Whether a job passed and produced its outputs. An override unblocks others, but produces none."""
    return job.state is State.PASSED and (not job.spec.outputs or (job.result is not None and job.result.passed))
