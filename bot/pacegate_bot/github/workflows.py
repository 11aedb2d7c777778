"""Starts GitHub Actions runs: approves those that wait for approval, and reruns those that failed."""

from collections.abc import Callable
from datetime import datetime

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.payloads import login_of
from pacegate_bot.model.effects import RunToStart, StartWorkflows

_GATED = "action_required"
_NOT_A_FORKS = "not from a fork"
_ALREADY_STARTED = ("already running", "not waiting for approval")


class Workflows:
    def __init__(self, remote: Remote, guard: Callable[[], None]) -> None:
        self._remote = remote
        self._guard = guard

    def start(self, target: RunToStart, intent: StartWorkflows) -> None:
        """Starts a run, unless it has started since `intent` was made, by hand or by a request whose reply was lost."""
        path = f"actions/runs/{target.id}"
        run = self._remote.get(path).data
        is_gated = run["conclusion"] == _GATED
        has_restarted = datetime.fromisoformat(run["run_started_at"]) >= intent.seen_at
        if not is_gated and (intent.only_waiting or has_restarted or run["status"] != "completed"):
            return
        # Anyone can put the same commit in a fork of their own, with a branch name and a title that nobody has read.
        owner = login_of(run["head_repository"]["owner"]) if run["head_repository"] else None
        if owner not in (self._remote.repository.owner.lower(), intent.fork_owner):
            raise Refused(403, "the run is for another fork that has the same commit")
        try:
            if is_gated:
                self._release(path)
            else:
                self._post(f"{path}/rerun-failed-jobs" if target.has_failed_jobs else f"{path}/rerun")
        except Refused as refusal:
            if not any(words in refusal.reason for words in _ALREADY_STARTED):
                raise

    def _release(self, path: str) -> None:
        """Approves the run, or else reruns it: GitHub approves only forks' runs, and an Enterprise Server none."""
        try:
            self._post(f"{path}/approve")
        except Refused as refusal:
            if not (refusal.is_missing or _NOT_A_FORKS in refusal.reason):
                raise
            self._post(f"{path}/rerun")

    def _post(self, path: str) -> None:
        self._remote.write("POST", path, None, guard=self._guard)
