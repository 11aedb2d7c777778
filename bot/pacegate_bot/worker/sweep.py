"""Finds what changed without a webhook: lost deliveries, downtime, and new policy on a base branch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from pacegate_bot.features.ci.postsubmit import has_branch_work
from pacegate_bot.features.lifecycle.stale import issue_key
from pacegate_bot.github.query_time import FOR_SWEEPS
from pacegate_bot.github.sweep import SweepResult, read_open_issues, read_sweep_by_page
from pacegate_bot.mail.controller import mend_branch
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

# A snapshot can miss what happened just before it, so anything that recent is looked at once more.
_LAG = timedelta(seconds=60)
# Someone can lose their right without a trace on the pull request, and a deleted account has no webhook at all.
# Nor is there a trace when the bot gains the permission to read checks.
_RECHECK = timedelta(hours=1)
_OLD_ISSUES_AN_HOUR = 200


@dataclass(frozen=True)
class _Reading:
    due: Sweep  # as it was when the first page was read
    pages: Iterator[SweepResult | None]


class Sweeper:
    """A sweep that has used up its share of query time stops between two pages, and stays due.

    What it has read stays in this process. It goes on from there when it is next claimed, unless another worker has
    finished a sweep meanwhile.
    """

    def __init__(self, service: Service, admission: InstallationFilter) -> None:
        self._service = service
        self._admission = admission
        self._paused: dict[int, _Reading] = {}

    def out_of_time(self) -> set[int | None]:
        """The installations whose sweeps must wait."""
        return self._service.github.transport.query_time.over(FOR_SWEEPS)

    def sweep(self, due: Sweep) -> None:
        service, repository = self._service, due.repository
        reading = self._paused.pop(repository.id, None)
        if reading is None or (reading.due.repository, reading.due.since) != (repository, due.since):
            reading = _Reading(
                due, read_sweep_by_page(service.github.at(repository, is_background=True), due.since - _LAG)
            )
        for survey in reading.pages:
            if survey:
                _follow_up(service, self._admission, replace(due, started_at=reading.due.started_at), survey)
            elif (repository.installation_id or NO_INSTALLATION) in self.out_of_time():
                self._paused[repository.id] = reading
                service.store.repositories.sweep_within(repository, timedelta(0))
                return


def _follow_up(service: Service, admission: InstallationFilter, due: Sweep, survey: SweepResult) -> None:
    repository, branch, seen = survey.repository, survey.branch, survey.summaries
    if repository != due.repository:
        service.store.repositories.correct(repository)
        admission.doubt(repository, is_gone=False)  # another owner has another installation
    if survey.is_archived:
        admission.remove(repository)
    if survey.is_archived or not admission.admits(repository):
        return
    summaries = {summary.number: summary for summary in seen}
    looks = service.store.work_queue.last_looks(repository, [*summaries, BRANCH])
    source = service.contents.source(repository, due.access_epoch)
    mend_branch(service, source, branch)
    config = service.contents.policy(source, branch.sha if branch else None).config
    branch_look = looks.pop(BRANCH, None)
    if branch and has_branch_work(config) and not (branch_look and branch_look.policy_key == branch.sha):
        service.store.work_queue.mark(repository, [BRANCH])
    base_key = partial(service.contents.base_key, source, default_sha=branch.sha if branch else None)
    for number in sorted(summaries.keys() | looks.keys()):
        if _needs_a_pass(summary := summaries.get(number), looks.get(number), base_key, service.clock()):
            # A green status that may no longer be true cannot wait.
            service.store.work_queue.mark(repository, [number], is_routine=not _is_green(summary))
    groups = {each.number: each.merge_group for each in seen if each.merge_group}
    changed = {number for number, _ in groups.items() ^ service.store.merge_groups.live(repository).items()}
    service.store.work_queue.mark(repository, map(work_ref, sorted(changed)))
    service.store.queues.wake_all(repository)  # a base may have moved, or a blocker or a check changed unheard
    _meet_old_issues(service, repository, config)
    service.store.nudges.grant(repository)
    service.store.repositories.finish_sweep(due)


def _meet_old_issues(service: Service, repository: Repository, config: Config) -> None:
    """An issue that nobody touches gets no pass, and those are the ones that go stale."""
    if (key := issue_key(config)) and service.store.maintenance.claim(f"issues-{repository.id}", timedelta(hours=1)):
        numbers = read_open_issues(service.github.at(repository, is_background=True))
        looks = service.store.work_queue.last_looks(repository, numbers)
        met = {number for number, look in looks.items() if look.policy_key == key or look.due_at}
        unmet = [number for number in numbers if number not in met]
        service.store.work_queue.mark(repository, unmet[:_OLD_ISSUES_AN_HOUR], is_routine=True)


def _is_green(summary: IssueSummary | None) -> bool:
    status = summary.pull.statuses.get(CONTEXT) if summary and summary.pull else None
    return status is not None and status.state == "success"


def _needs_a_pass(
    summary: IssueSummary | None, look: LastReconciled | None, base_key: Callable[..., str], now: datetime
) -> bool:
    if look and look.due_at and (look.due_at > now or not _is_green(summary)):
        return False  # marking it again would cut its backoff short, and make it no more urgent
    if summary is None or look is None or look.looked_at is None or summary.updated_at > look.looked_at - _LAG:
        return True
    if (pull := summary.pull) is None:
        return False
    if _is_green(summary) and not look.is_ready:
        return True
    if (look.is_ready or look.checks_digest is None) and look.looked_at < now - _RECHECK:
        return True
    if CONTEXT not in pull.statuses and look.looked_at < now - SHORTEST_RETENTION:
        return True  # it has expired, and the bot's checks with it
    if pull.ci.digest and look.checks_digest not in (None, pull.ci.digest):
        return True
    if (pull.head_sha, pull.base_ref) != (look.open_head_sha, look.base_ref):
        return True
    try:
        return base_key(pull, is_ready=look.is_ready) != look.policy_key
    except GitError:
        return True  # its own pass will report it, and the others must still be swept
