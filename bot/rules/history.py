"""Measures the default branch against a pinned commit, which shows the creep that each pull request's gate lets by."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import takewhile

from bot.model.builds import Build, Commits, Job
from bot.model.effects import RunJobs
from bot.model.facts import Branch
from bot.model.history import Creep
from bot.settings.config import Config
from runners.protocol import JobSpec

_NIGHT = time(2)  # UTC


def issue_key(job: str, reference: str) -> str:
    return f"creep-{job}-{reference[:12]}"


@dataclass(frozen=True)
class Timeline:
    """One benchmark job's runs on the branch since its reference was pinned, oldest first."""

    name: str
    runs: Sequence[tuple[Build, Job]]

    @property
    def slow_runs(self) -> list[tuple[Build, Job]]:
        """The newest runs that were all slower, newest first."""
        compared = (run for run in reversed(self.runs) if any(metric.comparison for metric in run[1].metrics))
        return list(takewhile(lambda run: any(metric.slower for metric in run[1].metrics), compared))

    @property
    def needs_confirming(self) -> bool:
        """A branch is measured so often that one build in a hundred would mean regular false issues."""
        return len(self.slow_runs) == 1 and self.slow_runs[0] is self.runs[-1]

    def creep(self) -> Creep | None:
        if len(slow := self.slow_runs) < 2:
            return None
        (latest, job), (first, _) = slow[0], slow[-1]
        good = (build for build, run in reversed(self.runs) if build.id < first.id and run.result and run.result.passed)
        return Creep(latest, job, next((build.head_sha for build in good), latest.base_sha), first.head_sha)


@dataclass(frozen=True)
class History:
    branch: Branch
    config: Config
    builds: Sequence[Build]

    def timelines(self) -> Iterator[Timeline]:
        for name, configured in self.config.jobs.items():
            if configured.benchmark:
                runs = [(build, job) for build in self.builds for job in build.jobs if job.name == name]
                yield Timeline(name, [run for run in runs if run[0].base_sha == runs[-1][0].base_sha])

    @property
    def is_busy(self) -> bool:
        return any(build.state.is_active for build in self.builds)

    def next_night(self) -> datetime | None:
        """When the next measurement may start, if it must wait for a night."""
        if not self.builds or self.config.history is None or self.config.history.when != "nightly":
            return None
        last = self.builds[-1].created_at
        night = datetime.combine(last.date(), _NIGHT, last.tzinfo)
        return night if night > last else night + timedelta(days=1)

    def confirmations(self) -> list[RunJobs]:
        doubtful = (each for each in self.timelines() if each.needs_confirming)
        return [self._run(each.name, each.runs[-1][0].head_sha, each.runs[-1][0].base_sha) for each in doubtful]

    def measurements(self, closed_issues: Collection[str]) -> list[RunJobs]:
        """For each job that has not measured the tip."""
        behind = (each for each in self.timelines() if not each.runs or each.runs[-1][0].head_sha != self.branch.sha)
        return [self._run(each.name, self.branch.sha, self._reference(each, closed_issues)) for each in behind]

    def _reference(self, timeline: Timeline, closed_issues: Collection[str]) -> str:
        if self.config.history and self.config.history.reference:
            return self.config.history.reference
        if not timeline.runs:
            return self.branch.sha
        build, job = timeline.runs[-1]
        # Closing the issue accepts the new speed. A reference that the job keeps failing on is of no use.
        is_unusable = sum(bool(run.result and run.result.base_failed) for _, run in timeline.runs[-3:]) == 3
        moves_on = is_unusable or issue_key(job.name, build.base_sha) in closed_issues
        return build.head_sha if moves_on else build.base_sha

    def _run(self, name: str, sha: str, reference: str) -> RunJobs:
        spec = self.config.jobs[name].spec(name)
        return RunJobs(
            Commits(sha, self.branch.name, reference), (_for_the_record(spec, is_reference=sha == reference),)
        )


def _for_the_record(spec: JobSpec, *, is_reference: bool) -> JobSpec:
    """Thresholds are the pull requests' business, and a commit is not compared with itself."""
    assert spec.benchmark is not None
    metrics = {name: limits.model_copy(update={"thresholds": {}}) for name, limits in spec.benchmark.metrics.items()}
    changes = {"metrics": metrics, "compares": spec.benchmark.compares and not is_reference}
    return spec.model_copy(update={"benchmark": spec.benchmark.model_copy(update=changes)})
