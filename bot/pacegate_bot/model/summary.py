"""The stored result of a pull request's last reconcile. The web pages show it without calling GitHub."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from pacegate_bot.model.builds import Job, State, Waiver
from pacegate_bot.model.facts import Status
from pacegate_bot.model.waiting_on import Phase
from pacegate_runner.protocol import ThresholdCheck


@dataclass(frozen=True)
class RequirementView:
    what: str
    is_failure: bool
    party: str
    people: tuple[str, ...]
    deed: str  # the action to take


@dataclass(frozen=True)
class WaiverView:
    """A job's state and thresholds after waivers."""

    state: State
    ruling: Waiver  # the waivers that were applied
    thresholds: Mapping[str, ThresholdCheck | None]  # those that the pull request edits

    def applied_to(self, job: Job) -> Job:
        metrics = (
            each.model_copy(update={"threshold": self.thresholds.get(each.name, each.threshold)})
            for each in job.metrics
        )
        result = job.result and job.result.model_copy(update={"metrics": tuple(metrics)})
        result = result.accepted() if result and self.ruling.accepted_by else result
        return replace(job, state=self.state, ruling=self.ruling, result=result)


@dataclass(frozen=True)
class Summary:
    title: str
    author: str
    state: str  # open, closed or merged
    head_sha: str
    base_ref: str
    status: Status | None = None  # `status`, `phase`, `since` and `needs` are set only while it is open
    phase: Phase | None = None
    since: datetime | None = None
    needs: tuple[RequirementView, ...] = ()
    is_in_shadow: bool = False
    ruled: Mapping[int, WaiverView] = field(default_factory=dict)  # waivers, by job id
    merge_commit: str | None = None
