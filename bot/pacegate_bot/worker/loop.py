"""Takes due work from the store and does it, with retries and backoff."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Protocol

import structlog

from pacegate_bot.git.bounded import TooLarge
from pacegate_bot.github.background_budget import GRAPHQL, REST
from pacegate_bot.github.errors import GitHubError, RateLimited, Refused, Throttled
from pacegate_bot.github.polling import ChangePoller
from pacegate_bot.github.query_time import FOR_ROUTINE_PASSES
from pacegate_bot.mail.controller import MailController
from pacegate_bot.mail.sender import MailSender
from pacegate_bot.merge_queue.controller import MergeQueueController
from pacegate_bot.merge_queue.github_queue import MergeGroupController
from pacegate_bot.messages.status import QUARANTINED, too_large
from pacegate_bot.model.facts import Repository, Status
from pacegate_bot.model.work import WorkKind
from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.service.service import RetryLater, Service, backoff
from pacegate_bot.settings.redaction import Redactor
from pacegate_bot.settings.secrets import secrets_of
from pacegate_bot.store import jobs, work_queue
from pacegate_bot.store.database import LeaseLost, StoreError
from pacegate_bot.store.work_queue import Claim
from pacegate_bot.worker.default_branch import DefaultBranchController
from pacegate_bot.worker.installations import DISCOVERY, InstallationFilter
from pacegate_bot.worker.maintenance import keep_up
from pacegate_bot.worker.poll import poll
from pacegate_bot.worker.quarantine import ATTEMPTS_BEFORE_QUARANTINE, quarantine
from pacegate_bot.worker.sweep import Sweeper
from pacegate_runner.git import GitError

_PASS_THREADS = 4
_ATTEMPTS_FOR_MISSING = 8  # a new pull request can read as missing for a while
_EXPECTED_ERRORS = (GitHubError, GitError, StoreError)
_CONTROLLERS: dict[WorkKind, Callable[[Service, Claim], "_Controller"]] = {
    WorkKind.PULL_OR_ISSUE: Reconciler,
    WorkKind.DEFAULT_BRANCH: DefaultBranchController,
    WorkKind.MERGE_QUEUE: MergeQueueController,
    WorkKind.MERGE_GROUP: MergeGroupController,
    WorkKind.MAIL: MailController,
}

log = structlog.get_logger()


class _Controller(Protocol):
    def run(self) -> object: ...


class Worker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._store = service.store
        self._redacted = Redactor(secrets_of(service.settings)).text
        self._held: set[Claim] = set()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        # Runners could not reach a service that was down, so they get one lease's time to be heard again.
        self._grace_ends = service.clock() + jobs.LEASE
        mail, owners = service.settings.mail, service.settings.owner_patterns
        self._mail_sender = MailSender(service.store.mail_outbox, mail, owners, service.clock) if mail else None
        self._has_done_chores = False
        self._admission = InstallationFilter(service)
        self._sweeper = Sweeper(service, self._admission)
        self._changes = ChangePoller()

    def start(self) -> None:
        loops = [*[(self.pass_once, 0.1)] * _PASS_THREADS, (self.keep_house, 1.0), (self.sweep_once, 0.25)]
        loops += [(self.mail_once, 1.0)] if self._mail_sender else []
        loops += [(self.poll_once, 0.25)] if self._service.settings.poll else []
        for step, pause in [*loops, (self._renew_leases, work_queue.LEASE.total_seconds() / 4)]:
            self._threads.append(threading.Thread(target=self._repeat, args=(step, pause), daemon=True))
            self._threads[-1].start()

    def stop(self, patience: float = 10) -> None:
        """A pass that does not end within so many seconds is given back."""
        self._stopping.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for claim in list(self._held):
            with suppress(LeaseLost, StoreError):  # the lease then runs out by itself
                self._store.work_queue.give_back(claim)

    def _repeat(self, step: Callable[[], bool], pause: float) -> None:
        while not self._stopping.is_set():
            try:
                if not step():
                    self._stopping.wait(pause)
            except Exception as error:
                self.report("the worker failed", error)
                self._stopping.wait(2)

    def report(self, what: str, error: Exception, **context: object) -> None:
        log.error(what, error=str(error), exc_info=not isinstance(error, _EXPECTED_ERRORS) and error, **context)

    def pass_once(self) -> bool:
        """False if no pass was due."""
        allowances, query_time = self._service.github.allowances, self._service.github.transport.query_time
        resting = allowances.overdrawn(GRAPHQL) | allowances.overdrawn(REST) | query_time.over(FOR_ROUTINE_PASSES)
        if (claim := self._store.work_queue.claim(resting)) is None:
            return False
        self._held.add(claim)
        try:
            self._attempt(claim)
        except LeaseLost:
            # A write that was already on its way may land after the new holder's, and no webhook tells of that.
            self._store.work_queue.mark(claim.repository, [claim.ref or claim.number])
        finally:
            self._held.discard(claim)
        return True

    def _attempt(self, claim: Claim) -> None:
        queue = self._store.work_queue
        if (
            claim.follows_a_crash and claim.attempts > ATTEMPTS_BEFORE_QUARANTINE
        ):  # it may be what kills the worker, so it backs off too
            self._try_later(claim, "the worker died during its pass")
            return
        try:
            self._service.recovery.check()
            _CONTROLLERS[claim.kind](self._service, claim).run()
        except LeaseLost:
            raise
        except RetryLater as later:
            queue.postpone(claim, later.at)
        except Throttled as paced:
            queue.postpone(claim, paced.until)
        except RateLimited as limit:
            queue.postpone(claim, self._pause(claim.repository, limit, claim.attempts), str(limit))
        except Exception as error:
            self.report("a pass failed", error, subject=f"{claim.repository.full_name}#{claim.number}")
            if isinstance(error, Refused) and error.is_missing and claim.attempts >= _ATTEMPTS_FOR_MISSING:
                queue.give_up(claim, self._redacted(str(error)))
            else:
                status = too_large(str(error)) if isinstance(error, TooLarge) else None
                self._try_later(claim, self._redacted(repr(error)), status)
        else:
            queue.finish(claim)

    def _try_later(self, claim: Claim, error: str, status: Status | None = None) -> None:
        """A failure with a `status` of its own will not pass by itself, so it is shown at once."""
        queue, is_lasting = self._store.work_queue, status or claim.attempts >= ATTEMPTS_BEFORE_QUARANTINE
        # A pass that came as far as writing has left a true status, whatever it could not write after that.
        if is_lasting and claim.kind is WorkKind.PULL_OR_ISSUE and not queue.has_looked_since(claim):
            with suppress(*_EXPECTED_ERRORS):
                quarantine(self._service, claim, status or QUARANTINED)
        queue.postpone(claim, self._service.clock() + backoff(timedelta(seconds=2), claim.attempts), error)

    def _pause(self, repository: Repository, limit: RateLimited, attempts: int) -> datetime:
        until = limit.until or self._service.clock() + backoff(timedelta(minutes=1), attempts)
        log.warning("rate limited", repository=repository.full_name, until=until.isoformat())
        self._store.repositories.pause(repository, until)
        return until

    def mail_once(self) -> bool:
        """False if no mail was due."""
        return self._mail_sender is not None and self._mail_sender.send_due()

    def chores_once(self) -> bool:
        """False if no sweep was due."""
        return self.keep_house() | self.sweep_once()

    def keep_house(self) -> bool:
        """Always False, as none of it is due again at once."""
        chores = self._store.maintenance
        self._service.recovery.keep_up()
        if not (self._mail_sender or self._has_done_chores):
            # Otherwise, what happens from now on would be mailed once mail is set up again.
            self._store.mail_events.switch_off()
        if not self._has_done_chores:
            chores.schedule(DISCOVERY)  # the list of owners may have changed
        self._has_done_chores = True
        if self._service.clock() >= self._grace_ends:
            self._store.jobs.recover_abandoned()
            self._store.runners.forget_silent()
        if chores.claim("places", timedelta(seconds=20)):
            self._store.jobs.show_places()
        keep_up(self._service)
        if chores.claim("forgetting", timedelta(hours=1)):
            self._store.jobs.forget_old()
            self._store.mail_events.forget_old()
        return False

    def sweep_once(self) -> bool:
        """Apart from the other chores, which a large repository's first sweep would hold up for minutes."""
        self._admission.discover_if_due()
        resting = self._service.github.allowances.overdrawn(GRAPHQL) | self._sweeper.out_of_time()
        if (due := self._store.repositories.claim_sweep(resting)) is None:
            return False
        with self._looking_at(due.repository, "a sweep failed"):
            self._service.recovery.check()
            self._sweeper.sweep(due)
        return True

    def poll_once(self) -> bool:
        """False if no poll was due."""
        resting = self._service.github.allowances.overdrawn(REST)
        if not self._service.settings.poll or (due := self._store.polls.claim(resting)) is None:
            return False
        with self._looking_at(due.repository, "a poll failed"):
            poll(self._service, self._changes, due)
        return True

    @contextmanager
    def _looking_at(self, repository: Repository, failure: str) -> Iterator[None]:
        try:
            yield
        except RateLimited as limit:
            self._pause(repository, limit, attempts=1)
        except Throttled as paced:  # such as by a new token that GitHub does not accept yet
            self._store.repositories.sweep_within(repository, paced.until - self._service.clock())
        except Exception as error:
            self.report(failure, error, repository=repository.full_name)
            if isinstance(error, Refused):
                self._admission.doubt(repository, is_gone=error.is_missing)

    def _renew_leases(self) -> bool:
        """A first clone can outlast a lease."""
        for claim in list(self._held):
            with suppress(LeaseLost):
                self._store.work_queue.renew(claim)
        return False
