"""Sweeps a repository for changes that no webhook reported: lost deliveries, downtime, and new policy on a base."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from pacegate_bot.features.ci.postsubmit import has_branch_work
from pacegate_bot.features.lifecycle.stale import issue_key
from pacegate_bot.github.query_time import FOR_SWEEPS
from pacegate_bot.github.sweep import SweepResult, read_open_issues, read_sweep_by_page
from pacegate_bot.mail.controller import recover_branch_events
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.ci import SHORTEST_RETENTION
from pacegate_bot.model.facts import BRANCH, IssueSummary, Repository
from pacegate_bot.model.merge_groups import work_ref
from pacegate_bot.model.rate_limits import NO_INSTALLATION
from pacegate_bot.service.service import Service
from pacegate_bot.settings.config import Config
from pacegate_bot.store.repositories import Sweep
from pacegate_bot.store.work_queue import LastReconciled
from pacegate_bot.worker.installations import InstallationFilter
from pacegate_runner.git import GitError

# A snapshot can miss what happened just before it, so anything that recent is reconciled once more.
_LAG = timedelta(seconds=60)
# Some changes leave no trace on a pull request: a lost permission, a deleted account (which has no webhook), or the bot
# gaining permission to read checks. Pull requests that they could affect are reconciled this often.
_RECHECK = timedelta(hours=1)
_OLD_ISSUES_AN_HOUR = 200


@dataclass(frozen=True)
class _Progress:
    due: Sweep  # as it was when the first page was read
    pages: Iterator[SweepResult | None]


class Sweeper:
    """Runs sweeps. One that uses up its share of query time pauses between two pages, and stays due.

    Its progress is kept in this process. It resumes when it is next claimed, unless another worker has swept meanwhile.
    """

    def __init__(self, service: Service, installations: InstallationFilter) -> None:
        self._service = service
        self._installations = installations
        self._paused: dict[int, _Progress] = {}

    def out_of_time(self) -> set[int | None]:
        """The installations whose sweeps must wait."""
        return self._service.github.transport.query_time.over(FOR_SWEEPS)

    def sweep(self, due: Sweep) -> None:
        service, repository = self._service, due.repository
        progress = self._paused.pop(repository.id, None)
        if progress is None or (progress.due.repository, progress.due.since) != (repository, due.since):
            remote = service.github.at(repository, is_background=True)
            progress = _Progress(due, read_sweep_by_page(remote, due.since - _LAG))
        for result in progress.pages:
            if result:
                _schedule_work(service, self._installations, replace(due, started_at=progress.due.started_at), result)
            elif (repository.installation_id or NO_INSTALLATION) in self.out_of_time():
                self._paused[repository.id] = progress
                service.store.repositories.sweep_within(repository, timedelta(0))
                return


def _schedule_work(service: Service, installations: InstallationFilter, due: Sweep, result: SweepResult) -> None:
    repository, branch, seen = result.repository, result.branch, result.summaries
    if repository != due.repository:
        service.store.repositories.correct(repository)
        installations.recheck(repository, is_gone=False)  # another owner has another installation
    if result.is_archived:
        installations.remove(repository)
    if result.is_archived or not installations.admits(repository):
        return
    summaries = {summary.number: summary for summary in seen}
    reconciled = service.store.work_queue.last_reconciled(repository, [*summaries, BRANCH])
    source = service.contents.source(repository, due.access_epoch)
    recover_branch_events(service, source, branch)
    config = service.contents.policy(source, branch.sha if branch else None).config
    last_of_branch = reconciled.pop(BRANCH, None)
    if branch and has_branch_work(config) and not (last_of_branch and last_of_branch.policy_key == branch.sha):
        service.store.work_queue.mark(repository, [BRANCH])
    base_key = partial(service.contents.base_key, source, default_sha=branch.sha if branch else None)
    for number in sorted(summaries.keys() | reconciled.keys()):
        if _needs_reconcile(summary := summaries.get(number), reconciled.get(number), base_key, service.clock()):
            # A green status that may no longer be true cannot wait.
            service.store.work_queue.mark(repository, [number], is_routine=not _is_green(summary))
    groups = {each.number: each.merge_group for each in seen if each.merge_group}
    changed = {number for number, _ in groups.items() ^ service.store.merge_groups.live(repository).items()}
    service.store.work_queue.mark(repository, map(work_ref, sorted(changed)))
    service.store.queues.wake_all(repository)  # a base, a freeze or a check may have changed without a webhook
    _schedule_old_issues(service, repository, config)
    service.store.nudges.grant(repository)
    service.store.repositories.finish_sweep(due)


def _schedule_old_issues(service: Service, repository: Repository, config: Config) -> None:
    """Schedule the open issues that were never reconciled under this config, since untouched ones go stale."""
    if (key := issue_key(config)) and service.store.maintenance.claim(f"issues-{repository.id}", timedelta(hours=1)):
        numbers = read_open_issues(service.github.at(repository, is_background=True))
        reconciled = service.store.work_queue.last_reconciled(repository, numbers)
        done = {number for number, last in reconciled.items() if last.policy_key == key or last.due_at}
        due_numbers = [number for number in numbers if number not in done]
        service.store.work_queue.mark(repository, due_numbers[:_OLD_ISSUES_AN_HOUR], is_routine=True)


def _is_green(summary: IssueSummary | None) -> bool:
    status = summary.pull.statuses.get(CONTEXT) if summary and summary.pull else None
    return status is not None and status.state == "success"


def _needs_reconcile(
    summary: IssueSummary | None, last: LastReconciled | None, base_key: Callable[..., str], now: datetime
) -> bool:
    if last and last.due_at and (last.due_at > now or not _is_green(summary)):
        return False  # marking it again would cut its backoff short, and make it no more urgent
    if summary is None or last is None or last.looked_at is None or summary.updated_at > last.looked_at - _LAG:
        return True
    if (pull := summary.pull) is None:
        return False
    if _is_green(summary) and not last.is_ready:
        return True
    if (last.is_ready or last.checks_digest is None) and last.looked_at < now - _RECHECK:
        return True
    if CONTEXT not in pull.statuses and last.looked_at < now - SHORTEST_RETENTION:
        return True  # it has expired, and the bot's checks with it
    if pull.ci.digest and last.checks_digest not in (None, pull.ci.digest):
        return True
    if (pull.head_sha, pull.base_ref) != (last.open_head_sha, last.base_ref):
        return True
    try:
        return base_key(pull, is_ready=last.is_ready) != last.policy_key
    except GitError:
        return True  # its own reconcile will report the error, and the others must still be swept
