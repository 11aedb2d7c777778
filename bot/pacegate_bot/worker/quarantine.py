"""Quarantines a pull request that keeps failing: it gets an error status, cannot merge, and is retried last."""

from contextlib import suppress
from functools import partial

import structlog

from pacegate_bot.github.branches import read_default_branch
from pacegate_bot.github.errors import GitHubError
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.github.writes import Writes
from pacegate_bot.messages.status import CONTEXT, QUARANTINED
from pacegate_bot.model.facts import Status
from pacegate_bot.model.ledger import Post
from pacegate_bot.reconciler.posts import digest_of
from pacegate_bot.service.service import Service
from pacegate_bot.store.work_queue import Claim

ATTEMPTS_BEFORE_QUARANTINE = 6  # the worker's backoff spreads these over a minute

log = structlog.get_logger()


def quarantine(service: Service, claim: Claim, status: Status = QUARANTINED) -> None:
    """Quarantine the claimed pull request. Raise if the repository is unreadable too: the fault is then wider."""
    store, remote = service.store, service.github.at(claim.repository)
    branch = read_default_branch(remote)
    source = service.contents.source(claim.repository, claim.access_epoch)
    is_shadow = service.contents.policy(source, branch.sha if branch else None).config.mode == "shadow"
    heads = store.work_queue.quarantine(claim)
    store.queues.apply(claim, "", None)
    with suppress(GitHubError):  # if a webhook was lost, only GitHub knows the failing head
        snapshot = read_snapshot(remote, claim.number)
        # Nothing would ever replace an error status on a closed pull request.
        heads = sorted({*heads, snapshot.pull.head_sha}) if snapshot.pull and snapshot.is_open else []
    log.warning("quarantined", subject=f"{claim.repository.full_name}#{claim.number}", attempts=claim.attempts)

    ledger_store, written = store.ledger_of(claim), Post(digest=digest_of(*heads, status))
    if heads and not is_shadow and ledger_store.load().posts.get("status") != written:
        writes = Writes(remote, claim.number, partial(store.work_queue.renew, claim))
        for sha in heads:
            writes.set_status(sha, CONTEXT, status, service.links(claim.repository).pull(claim.number))
        ledger_store.save_post("status", written)
