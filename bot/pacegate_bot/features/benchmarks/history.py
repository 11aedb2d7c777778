"""Measures the default branch against a pinned commit, to find creep: small slowdowns that each passed the gate."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pacegate_bot.features.ci.postsubmit import BranchJobs
from pacegate_bot.model.builds import Build, Job
from pacegate_bot.model.effects import RunJobs
from pacegate_bot.model.history import Creep


def issue_key(job: str, reference: str) -> str:
    return f"creep-{job}-{reference[:12]}"


@dataclass(frozen=True)
class Timeline:
    """One benchmark job's runs on the branch since its reference was pinned, oldest first."""

    name: str
    runs: Sequence[tuple[Build, Job]]

    @property
    def slow_runs(self) -> list[tuple[Build, Job]]:
        """The latest unbroken series of slower runs, newest first."""
        compared = (run for run in reversed(self.runs) if any(metric.comparison for metric in run[1].metrics))
        return list(takewhile(lambda run: any(metric.slower for metric in run[1].metrics), compared))

    @property
    def needs_confirming(self) -> bool:
        """Whether only the latest run was slower. A branch is measured so often that false alarms would add up."""
        return len(self.slow_runs) == 1 and self.slow_runs[0] is self.runs[-1]

    def creep(self) -> Creep | None:
        if len(slow := self.slow_runs) < 2:
            return None
        (latest, job), (first, _) = slow[0], slow[-1]
        good = (build for build, run in reversed(self.runs) if build.id < first.id and run.result and run.result.passed)
        return Creep(latest, job, next((build.head_sha for build in good), latest.base_sha), first.head_sha)


@dataclass(frozen=True)
class History:
    scheduled: BranchJobs

    def timelines(self) -> Iterator[Timeline]:
        for name in self.scheduled.names:
            if self.scheduled.jobs[name].benchmark:
                runs = self.scheduled.runs_of(name)
                yield Timeline(name, [run for run in runs if run[0].base_sha == runs[-1][0].base_sha])

    def confirmations(self) -> dict[str, RunJobs]:
        doubtful = {each.name: each.runs[-1][0] for each in self.timelines() if each.needs_confirming}
        return {name: self.scheduled.run(name, build.head_sha, build.base_sha) for name, build in doubtful.items()}

    def on_the_tip(self, names: Iterable[str], closed_issues: Collection[str]) -> dict[str, RunJobs]:
        tip = self.scheduled.branch.sha
        references = {each.name: self._reference(each, closed_issues) for each in self.timelines()}
        return {name: self.scheduled.run(name, tip, references.get(name, tip)) for name in names}

    def _reference(self, timeline: Timeline, closed_issues: Collection[str]) -> str:
        if (configured := self.scheduled.config.history) and configured.reference:
            return configured.reference
        if not timeline.runs:
            return self.scheduled.branch.sha
        build, job = timeline.runs[-1]
        # Closing the issue accepts the new speed. A reference on which the job keeps failing is replaced too.
        is_unusable = sum(run.is_base_failure for _, run in timeline.runs[-3:]) == 3
        moves_on = is_unusable or issue_key(job.name, build.base_sha) in closed_issues
        return build.head_sha if moves_on else build.base_sha
