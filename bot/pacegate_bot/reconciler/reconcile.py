"""The pass: read one snapshot, enter new commands, decide, and write the difference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import structlog

from pacegate_bot.dispatch.after_restore import after_restore
from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.dispatch.onboarding import hushed, unseen
from pacegate_bot.dispatch.registry import decide
from pacegate_bot.dispatch.run_commands import run_commands
from pacegate_bot.dispatch.summary import summary_of
from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.features.lifecycle.stale import issue_key
from pacegate_bot.features.merge.cherry_pick import as_backport
from pacegate_bot.features.merge.github_queue_copies import is_a_strangers_copy
from pacegate_bot.features.merge.same_head import holding_up, speaking_for, twin_needs
from pacegate_bot.features.merge.silent_changes import UNSETTLED, awaits_only_threads
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.client import Remote
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.github.writes import Writes
from pacegate_bot.mail.controller import mend_topic
from pacegate_bot.messages.status import status_of
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import BuildChange, Effect, RunJobs
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.model.merge_queue import QueueEntry
from pacegate_bot.reconciler.backport import Backporter
from pacegate_bot.reconciler.load_context import ContextLoader
from pacegate_bot.reconciler.own_comments import OwnComments
from pacegate_bot.reconciler.publish import Publisher
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.service.service import Service
from pacegate_bot.store.ledgers import Inbox
from pacegate_bot.store.work_queue import Claim

_ROUND_LIMIT = 100  # a skip passes down a chain of needs one round at a time

log = structlog.get_logger()


class Reconciler:
    def __init__(self, service: Service, claim: Claim, *, bypass_cache: bool = False) -> None:
        """With `bypass_cache`, people's access and the branch's protection come from no cache."""
        self._service = service
        self._cache = ResponseCache(service.clock) if bypass_cache else service.cache
        self._claim = claim
        self._remote: Remote = service.github.at(claim.repository, is_background=claim.is_routine)
        self._ledger_store = service.store.ledger_of(claim)

    def run(self) -> tuple[RuleContext, QueueEntry | None]:
        service, claim = self._service, self._claim
        inbox, ledger = (
            self._ledger_store.inbox(),
            self._ledger_store.load(),
        )  # before the snapshot, which must be the newer
        snapshot = read_snapshot(self._remote, claim.number)
        identity = self._remote.credentials.identity
        restore = service.recovery.for_pass(claim, snapshot, ledger, is_app=identity.is_app)
        own = OwnComments(
            snapshot, ledger.posts, identity, max(claim.known_since, restore.at) if restore else claim.known_since
        )
        source = service.contents.source(claim.repository, claim.access_epoch)
        context, readings = ContextLoader(service, claim, source, snapshot, self._cache).gather(ledger, inbox, own)
        context, readings = after_restore(as_backport(context, inbox.comments), readings, restore)
        mend_topic(service, source, snapshot, context.ledger.heads, restore)
        is_shadow = context.config.mode == "shadow"
        context, decision = (self._decide_in_shadow if is_shadow else self._decide)(context, readings, ledger, inbox)

        is_ready, base_key = not decision.needs, issue_key(context.config)
        if snapshot.pull and snapshot.is_open:
            base_key = service.contents.base_key(source, snapshot.pull, snapshot.default_sha, is_ready=is_ready)
            base_key = UNSETTLED if awaits_only_threads(decision.needs) else base_key
        twins = self._ledger_store.record_look(snapshot, base_key, is_ready)
        base_ref = snapshot.pull and snapshot.pull.base_ref
        awaited = holding_up(twins, base_ref) if base_ref else []
        speakers = speaking_for(twins, base_ref, claim.number, is_ready) if base_ref else []
        awaited += context.copied_groups  # on a merge group's commit, its green would count as the group's
        if speakers:  # an earlier pass of this one may have written over their status
            service.store.work_queue.mark(claim.repository, speakers)
        entry = None if is_shadow or awaited or speakers else decision.queue.entry
        if snapshot.pull:
            service.store.queues.apply(claim, snapshot.pull.base_ref, entry)
        status = status_of([*decision.needs, *twin_needs(awaited)], decision.queue.status)
        if snapshot.pull and (summary := summary_of(context, decision, status)) != ledger.summary:
            self._ledger_store.save_summary(summary)
        if not is_shadow:
            guard = partial(service.store.work_queue.renew, claim)
            writes = Writes(self._remote, claim.number, guard)
            backporter = Backporter(self._remote, service.contents.mirror(claim.repository), snapshot, guard)
            publisher = Publisher(writes, self._ledger_store, snapshot, own, context.ledger, backporter, service.clock)
            page, labels = context.links.pull(claim.number), plan_labels(context, decision)
            is_silent = is_a_strangers_copy(context)  # its status and checks would replace the group's
            shown = replace(decision, checks=()) if is_silent else decision
            publisher.publish(shown, status, page, labels, writes_status=not (speakers or is_silent))
        return context, entry

    def _decide(
        self, context: RuleContext, readings: Sequence[CommentCommands], stored: Ledger, inbox: Inbox
    ) -> tuple[RuleContext, Decision]:
        context, effects = run_commands(context, readings)
        for _ in range(_ROUND_LIMIT):
            decision = hushed(decide(context)) if context.ledger.quiet_since else decide(context)
            effects |= decision.effects
            self._ledger_store.commit(stored, _noting(context.ledger, decision), effects, inbox)
            if not any(isinstance(effect, BuildChange) for effect in effects.values()):
                return context, decision
            # Builds were made or ended, which changes what there is to say.
            stored, effects, inbox = self._ledger_store.load(), {}, Inbox()
            context = replace(context, ledger=stored)
        raise RuntimeError("the rules keep starting or ending builds")

    def _decide_in_shadow(
        self, context: RuleContext, readings: Sequence[CommentCommands], stored: Ledger, inbox: Inbox
    ) -> tuple[RuleContext, Decision]:
        """The ledger is kept, so grants count once the bot is let loose. What it would do goes to the log alone."""
        context, effects = run_commands(context, readings)
        decision = decide(context)
        effects |= {key: effect for key, effect in decision.effects.items() if key not in stored.effect_keys}
        self._ledger_store.commit(
            stored,
            _noting(context.ledger, replace(decision, lifecycle=replace(decision.lifecycle, nudges={}))),
            unseen(effects),
            inbox,
        )
        labels = plan_labels(context, decision)
        log.info(
            "in shadow mode",
            subject=f"{self._claim.repository.full_name}#{self._claim.number}",
            status=status_of(decision.needs).description
            if context.snapshot.pull and context.snapshot.is_open
            else None,
            would_add=list(labels.add),
            would_remove=list(labels.remove),
            would_do=[_in_brief(effect) for effect in effects.values()],
        )
        return context, decision


def _noting(ledger: Ledger, decision: Decision) -> Ledger:
    """With what the rules need to know in the next pass."""
    return replace(
        ledger,
        watch=decision.lifecycle.phase_start,
        pin=decision.lifecycle.override,
        nudges=decision.lifecycle.nudges,
        awaits_signature=decision.checklist.awaits_signature,
    )


def _in_brief(effect: Effect) -> str:
    return f"run {', '.join(spec.name for spec in effect.specs)}" if isinstance(effect, RunJobs) else repr(effect)[:300]
