"""GitHub Actions. Nothing really runs: a script or a test starts a workflow and reports its jobs' results."""

from collections.abc import Mapping
from datetime import timedelta

from pacegate.playground.github import render
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.state import PASSING, Account, Pull, Refusal, WorkflowRun

GATED = "action_required"

_RERUN_WINDOW = timedelta(days=30)
_RERUN_LIMIT = 50
_GATED_EVENTS = ("pull_request", "pull_request_review")  # the others run the base branch's workflow file


class Actions(RepositoryOperations):
    def start(self, pull: Pull, name: str, event: str = "pull_request") -> WorkflowRun:
        """Start a run. An outsider's waits for approval, which GitHub shows as a completed run with no jobs."""
        hub, repository = self.hub, self.repository
        suite = self._checks.open_suite(hub.vendor("github-actions"), pull.head_sha)
        workflow_id = repository.workflows.setdefault(name, hub.new_id())
        run = WorkflowRun(hub.new_id(), suite, workflow_id, name, event, pull.head_owner, hub.now(), hub.now())
        suite.workflow_run = run
        self._announce(run, "requested")
        if event in _GATED_EVENTS and not self._is_insider(pull.author):
            self._set_progress(run, GATED)
        return run

    def report(self, run: WorkflowRun, jobs: Mapping[str, str], conclusion: str | None = None) -> None:
        """Report job results. The run completes with its last known job, or at once if given a `conclusion`."""
        if run.suite.conclusion:
            raise Refusal(409, f"{run.name} {'waits for approval' if run.suite.conclusion == GATED else 'has ended'}")
        for name, result in jobs.items():
            self._checks.report(run.suite, name, result)
        run.awaited -= jobs.keys()
        self._set_progress(run, conclusion or (None if run.awaited else self._checks.conclusion_of(run.suite)))

    def approve(self, who: Account, run: WorkflowRun) -> None:
        self.repository.require(who, "write")
        if run.head_owner == self.repository.owner or run.event != "pull_request":
            raise Refusal(403, "This run is not from a fork pull request or queued by the Actions bot")
        if run.suite.conclusion != GATED:
            raise Refusal(403, "This workflow run is not waiting for approval")
        self._queue(run)

    def rerun(self, who: Account, run: WorkflowRun, *, failed_only: bool) -> None:
        """Rerun a workflow. Rerunning all jobs also releases a run that waits for approval."""
        self.repository.require(who, "write")
        jobs = self.repository.latest_check_runs(run.suite)
        again = {name for name, job in jobs.items() if not failed_only or job.conclusion not in PASSING}
        if not run.suite.conclusion:
            raise Refusal(403, "This workflow is already running")
        if self.hub.now() - run.created_at > _RERUN_WINDOW:
            raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
        if run.attempt > _RERUN_LIMIT or run.suite.conclusion == "startup_failure" or (failed_only and not again):
            raise Refusal(403, "This workflow run cannot be retried")
        if self.hub.faults.reruns_hide_jobs:
            others = (job for job in self.repository.check_runs if job.suite is not run.suite or job.name not in again)
            self.repository.check_runs = list(others)
        run.awaited = again
        self._queue(run)

    @property
    def _checks(self) -> Checks:
        return Checks(self.hub, self.repository)

    def _is_insider(self, person: Account | None) -> bool:
        if person is None:
            return False
        is_member = (self.repository.owner.login.lower(), person.login.lower()) in self.hub.members
        return is_member or self.repository.grants(person, "write")

    def _queue(self, run: WorkflowRun) -> None:
        """Queue a new attempt. No webhook is sent until a job starts."""
        run.attempt, run.started_at = run.attempt + 1, self.hub.now()
        self._checks.set_progress(run.suite, None, "queued")

    def _set_progress(self, run: WorkflowRun, conclusion: str | None) -> None:
        if conclusion or run.suite.status != "in_progress":
            self._checks.set_progress(run.suite, conclusion)
            self._announce(run, "completed" if conclusion else "in_progress")

    def _announce(self, run: WorkflowRun, action: str) -> None:
        fields = render.workflow_run(run) | {"pull_requests": self._checks.pulls_at(run.suite.head_sha)}
        self.hub.emit(self.repository, "workflow_run", run.suite.vendor.account, action=action, workflow_run=fields)
