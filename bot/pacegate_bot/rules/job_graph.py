"""`needs`: which jobs must run for the sake of others, and when a blocked one may go."""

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
    """`builds` are those of one head, oldest first."""

    jobs: Mapping[str, JobConfig]
    builds: Sequence[Build]
    is_overridden: Callable[[str], object] = lambda name: False  # no job waits for such a one

    @cached_property
    def current(self) -> dict[str, tuple[Build, Job]]:
        """The newest run of each job on the head. One that was cancelled does not count."""
        runs = ((build, job) for build in self.builds for job in build.jobs)
        return {job.name: (build, job) for build, job in runs if job.state is not State.CANCELLED}

    def runs_for(self, names: Sequence[str]) -> list[Run]:
        """Each job on the head, and on the base too if its coverage is compared with the base's."""
        runs: list[Run] = [(name, "head") for name in names]
        return runs + [(name, "base") for name in names if self.jobs[name].coverage and self.jobs[name].check_base]

    def plan(self, wanted: Sequence[Run], commits: Commits, now: datetime, *, retries: bool) -> list[JobSpec]:
        """The wanted runs, and what they need that is not at hand. With `retries`, a need that failed is not."""
        specs: dict[Run, JobSpec] = {}
        compared = self.makers_for(name for name, _ in wanted if self.jobs[name].spec(name).compares)

        def is_at_hand(requirement: Run) -> bool:
            if (found := self._newest(requirement)) is None:
                return False
            build, job = found
            if {job.spec.outputs, self.as_run(self.builds[-1])[job.name].outputs} != {self.jobs[job.name].outputs}:
                return False
            if job.spec.outputs and (build.base_sha != commits.base_sha or now - (job.ended_at or now) > REUSED_WITHIN):
                return False
            return job.state.is_active or _has_delivered(job) or not (retries or self.deserves_another_go(job))

        def is_at_hand_for_both(name: str) -> bool:
            """Outputs that are compared come from one build, or their dependencies could differ."""
            runs: list[Run] = [(name, "head"), (name, "base")]
            homes = {found[0].id for run in runs if (found := self._newest(run))}
            return len(homes) == 1 and all(is_at_hand(run) and run not in wanted for run in runs)

        def add(run: Run) -> None:
            name, side = run
            if run not in specs:
                needs = tuple(each for each in self.jobs[name].needs if each in self.jobs)  # on this branch
                specs[run] = spec = self.jobs[name].spec(name).model_copy(update={"side": side, "needs": needs})
                for requirement in self._needs_of(spec, self.jobs):
                    if not (
                        is_at_hand_for_both(requirement[0]) if requirement[0] in compared else is_at_hand(requirement)
                    ):
                        add(requirement)

        for run in wanted:
            add(run)
        return list(specs.values())

    def moves(self) -> dict[str, Effect]:
        blocked = ((build, job) for build in self.builds for job in build.all_jobs if job.state is State.BLOCKED)
        return {f"move-{job.id}": move for build, job in blocked if (move := self._move(build, job))}

    def deserves_another_go(self, job: Job) -> bool:
        """It was skipped, and the cause has gone since."""
        newest = (self._newest(requirement) for requirement in self._needs_of(job.spec, self.jobs))
        return job.state is State.SKIPPED and all(
            found and (_has_delivered(found[1]) or self.deserves_another_go(found[1])) for found in newest
        )

    def _move(self, build: Build, job: Job) -> Effect | None:
        inputs, is_waiting = [], False
        for name, side in self._needs_of(job.spec, self.as_run(build)):
            needed = next((each for home, each in self._runs((name, side)) if _serves(home, each, build)), None)
            if needed is None or not (needed.state.is_active or _has_delivered(needed)):
                return Skip(job.id, name if side == "head" else name_on_base(name, build.base_ref))
            is_waiting |= needed.state.is_active
            if needed.spec.outputs:
                inputs.append(Input(job_id=needed.ran_as, name=name, side=side))
        return None if is_waiting else Unblock(job.id, tuple(inputs))

    def _needs_of(self, spec: JobSpec, defined: Mapping[str, JobConfig | JobSpec]) -> Iterator[Run]:
        """Outputs are needed of each side that the job runs. Any other need is a hurdle for the head alone."""
        sides: tuple[SideName, ...] = ("head", "base") if spec.compares else (spec.side,)
        for name in (each for each in spec.needs if each in defined):
            if defined[name].outputs:
                yield from ((name, side) for side in sides)
            elif not self.is_overridden(name):
                yield name, "head"

    def makers_for(self, names: Iterable[str]) -> set[str]:
        """The jobs whose outputs these take, directly or through others."""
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
        """A build goes on with the jobs as they were defined for it, whatever has happened to the config since."""
        return {job.name: job.spec for each in self.builds if each.id <= build.id for job in each.all_jobs}

    def _newest(self, run: Run) -> tuple[Build, Job] | None:
        return next(self._runs(run), None)

    def _runs(self, run: Run) -> Iterator[tuple[Build, Job]]:
        for build in reversed(self.builds):
            found = (job for job in build.all_jobs if (job.name, job.spec.side) == run)
            yield from ((build, job) for job in found if job.state is not State.CANCELLED)


def cancellations(builds: Iterable[Build], because: str) -> dict[str, Effect]:
    return {f"cancel-{build.id}": CancelBuild(build.id, because) for build in builds if build.is_busy}


def _serves(home: Build, needed: Job, build: Build) -> bool:
    return not needed.spec.outputs or home.base_sha == build.base_sha


def _has_delivered(job: Job) -> bool:
    """An override lets others go on, but makes no outputs."""
    return job.state is State.PASSED and (not job.spec.outputs or (job.result is not None and job.result.passed))
