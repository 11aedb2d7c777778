"""CI results on a commit: statuses, and check runs in their suites."""

from pacegate.playground.github import render
from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.state import PASSING, Account, CheckRun, CheckSuite, CommitStatus, Refusal, Vendor


class Checks(RepositoryOperations):
    def set_status(
        self, who: Account, sha: str, context: str, state: str, description: str | None = None, url: str | None = None
    ) -> CommitStatus:
        if state not in ("error", "failure", "pending", "success"):
            raise Refusal(422, "Validation Failed: state is not included in the list")
        if description and (len(description) > 140 or max(description) > "\uffff"):
            raise Refusal(422, "Validation Failed: description is too long or has 4-byte Unicode")
        if sum(each.context == context for each in self.repository.statuses.get(sha, ())) >= 1000:
            raise Refusal(422, "Validation Failed: this SHA and context has reached the maximum number of statuses")
        status = CommitStatus(self.hub.new_id(), sha, context, state, description, url, who, self.hub.now())
        self.repository.statuses.setdefault(sha, []).append(status)
        self.hub.emit(self.repository, "status", who, sha=sha, **render.status(status))
        return status

    def suite_of(self, vendor: Vendor, sha: str) -> CheckSuite:
        """Return the App's one suite for the commit, creating it if needed. It stays queued until it gets a run."""
        found = (each for each in self.repository.check_suites if (each.vendor, each.head_sha) == (vendor, sha))
        return next(found, None) or self.open_suite(vendor, sha)

    def open_suite(self, vendor: Vendor, sha: str) -> CheckSuite:
        self.repository.check_suites.append(CheckSuite(self.hub.new_id(), vendor, sha, self.hub.now()))
        return self.repository.check_suites[-1]

    def report(self, suite: CheckSuite, name: str, result: str) -> None:
        """Set `pending` or a conclusion on the unfinished run of that name, or else on a new run."""
        run = self.repository.latest_check_runs(suite).get(name)
        if run is None or run.conclusion:
            run = CheckRun(self.hub.new_id(), suite, name, f"{self.hub.url}/apps/{suite.vendor.slug}")
        run.status, run.conclusion = ("in_progress", None) if result == "pending" else ("completed", result)
        self.save(run)

    def save(self, run: CheckRun) -> None:
        """Store a run and send its webhooks. None is sent when a run goes from queued to in progress."""
        suite = run.suite
        if run not in self.repository.check_runs:
            self.repository.check_runs.append(run)
            self._announce_run(suite.vendor.account, run, "created")
        if run.conclusion:
            self._announce_run(suite.vendor.account, run, "completed")
        if suite.workflow_run is None:  # Actions completes its own suites, since more jobs may follow
            self.set_progress(suite, self.conclusion_of(suite))

    def conclusion_of(self, suite: CheckSuite) -> str | None:
        """Return the worst conclusion of the suite's runs, or None while one is unfinished."""
        conclusions = [run.conclusion for run in self.repository.latest_check_runs(suite).values()]
        if not conclusions or None in conclusions:
            return None
        return next((each for each in conclusions if each not in PASSING), "success")

    def set_progress(self, suite: CheckSuite, conclusion: str | None, unfinished: str = "in_progress") -> None:
        suite.status = "completed" if conclusion else unfinished
        suite.conclusion, suite.updated_at = conclusion, self.hub.now()
        if conclusion:
            self._announce_suite(suite.vendor.account, suite, "completed")

    def press_rerun(self, who: Account, suite: CheckSuite, run: CheckRun | None = None) -> None:
        """Press Re-run for one run or for the suite. This resets the suite, and the App must do the rest."""
        self.repository.require(who, "write")
        if run and not run.conclusion:
            raise Refusal(422, "only a check that has finished has a Re-run button")
        if self.hub.app and self.hub.app.id == suite.vendor.id:  # only the suite's own App gets the webhook
            self._announce_run(who, run, "rerequested") if run else self._announce_suite(who, suite, "rerequested")
        self.set_progress(suite, None, "queued")

    def pulls_at(self, sha: str) -> list[render.Json]:
        """List the pull requests at a commit as webhooks do, which omits those from forks."""
        at_home = (each for each in self.repository.open_pulls() if each.head_repository == self.repository.full_name)
        return [{"id": each.id, "number": each.number} for each in at_home if each.head_sha == sha]

    def _announce_run(self, who: Account, run: CheckRun, action: str) -> None:
        pulls = {"pull_requests": self.pulls_at(run.head_sha)}
        fields = render.check_run(run) | pulls | {"check_suite": render.check_suite(run.suite) | pulls}
        self.hub.emit(self.repository, "check_run", who, action=action, check_run=fields)

    def _announce_suite(self, who: Account, suite: CheckSuite, action: str) -> None:
        fields = render.check_suite(suite) | {"pull_requests": self.pulls_at(suite.head_sha)}
        self.hub.emit(self.repository, "check_suite", who, action=action, check_suite=fields)
