"""Simulates external CI for a rehearsal: workflows, an App's check runs and statuses, and their buttons on GitHub."""

from pacegate.playground.github.actions import GATED, Actions
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Account, CheckRun, Refusal, WorkflowRun
from pacegate.playground.script import ALL_CHECKS, Step, WorkflowReport

_VENDOR = "outside-ci"


class FakeCI:
    """The external CI on the head of one pull request."""

    def __init__(self, conversation: Conversation) -> None:
        self._hub, self._repository, self._pull = conversation.hub, conversation.repository, conversation.pull
        self._actions = Actions(self._hub, self._repository)
        self._checks = Checks(self._hub, self._repository)

    def report(self, step: Step) -> None:
        vendor, sha = self._hub.vendor(_VENDOR), self._pull.head_sha
        for context, state in (step.status or {}).items():
            self._checks.set_status(vendor.account, sha, context, state)
        for name, result in (step.check or {}).items():
            self._checks.report(self._checks.suite_of(vendor, sha), name, result)
        if step.workflow:
            self._report_workflow(step.workflow)

    def press(self, step: Step, who: Account) -> None:
        if step.rerun_workflow:
            if (run := self._workflows().get(step.rerun_workflow)) is None:
                raise Refusal(404, f"no workflow {step.rerun_workflow} has run on this commit")
            self._actions.rerun(who, run, failed_only=True)
        elif step.rerun_check:
            self._rerun_check(step.rerun_check, who)
        elif step.approve_workflows:
            for run in self._repository.workflow_runs(self._pull.head_sha):
                if run.suite.conclusion == GATED:
                    self._actions.approve(who, run)

    def workflow_states(self) -> dict[str, str]:
        conclusions = {name: run.suite.conclusion for name, run in self._workflows().items()}
        return {name: "waiting" if each == GATED else each or "pending" for name, each in conclusions.items()}

    def check_states(self) -> dict[str, str]:
        return {name: run.conclusion or "pending" for name, run in self._check_runs().items()}

    def _workflows(self) -> dict[str, WorkflowRun]:
        """Return the newest run of each workflow."""
        return {run.name: run for run in self._repository.workflow_runs(self._pull.head_sha)}

    def _check_runs(self) -> dict[str, CheckRun]:
        """Return the newest check run of each name."""
        return {run.name: run for run in self._repository.check_runs if run.head_sha == self._pull.head_sha}

    def _report_workflow(self, report: WorkflowReport) -> None:
        runs = self._repository.workflow_runs(self._pull.head_sha)
        run = next((each for each in reversed(runs) if (each.name, each.event) == (report.name, report.event)), None)
        if run is None or run.suite.conclusion not in (None, GATED):
            run = self._actions.start(self._pull, report.name, report.event)
        if report.jobs or report.conclusion:
            self._actions.report(run, report.jobs, report.conclusion)

    def _rerun_check(self, name: str, who: Account) -> None:
        runs = self._check_runs()
        if name == ALL_CHECKS and (app := self._hub.app):
            self._checks.press_rerun(who, self._checks.suite_of(app.vendor, self._pull.head_sha))
        elif name not in runs:
            raise Refusal(404, f"this commit has no check {name}")
        elif workflow := runs[name].suite.workflow_run:
            raise Refusal(422, f"{name} is a job of Actions; write rerun_workflow: {workflow.name}")
        else:
            self._checks.press_rerun(who, runs[name].suite, runs[name])
