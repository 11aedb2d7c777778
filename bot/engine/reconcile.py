"""The pass: read one snapshot, enter new commands, decide, and write the difference."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.engine.comments import OwnComments
from bot.engine.publish import Publisher
from bot.engine.service import LookAgain, Service
from bot.github.client import Remote
from bot.github.snapshot import read_label_names, read_snapshot
from bot.github.writes import Writes
from bot.messages.links import Links
from bot.messages.status import status_of, twin_needs
from bot.model.effects import CancelBuild, RunJobs
from bot.model.facts import Person, Snapshot
from bot.model.ledger import Ledger
from bot.model.verdicts import Verdict
from bot.rules import heads
from bot.rules.intake import Reading, obey, read_new
from bot.rules.policy import Change
from bot.rules.situation import Situation
from bot.rules.table import decide
from bot.store.ledgers import Inbox
from bot.store.work import Claim

_LAG_PAUSE = timedelta(seconds=2)


class Pass:
    def __init__(self, service: Service, claim: Claim) -> None:
        self._service = service
        self._claim = claim
        self._remote: Remote = service.github.at(claim.repository)
        self._books = service.store.ledger_of(claim)

    def run(self) -> None:
        service, claim = self._service, self._claim
        inbox, ledger = self._books.inbox(), self._books.load()  # before the snapshot, which must be the newer
        snapshot = read_snapshot(self._remote, claim.number)
        own = OwnComments(snapshot, ledger.posts, self._remote.credentials.identity)
        situation, readings = self._gather(snapshot, ledger, inbox, own)
        verdict = self._decide_and_commit(situation, readings, ledger, inbox)

        policy_key = service.contents.policy_key(claim.repository, snapshot.policy_sha)
        twins = self._books.record_look(snapshot, policy_key, is_ready=not verdict.needs)
        status = status_of([*verdict.needs, *twin_needs(twins)])
        writes = Writes(self._remote, claim.number, guard=lambda: service.store.work.renew(claim))
        Publisher(writes, self._books, snapshot, own, ledger.posts).publish(verdict, status)

    def _gather(
        self, snapshot: Snapshot, ledger: Ledger, inbox: Inbox, own: OwnComments
    ) -> tuple[Situation, list[Reading]]:
        service, repository = self._service, self._claim.repository
        if pull := snapshot.pull:
            if heads.snapshot_lags(ledger.heads, inbox.sightings, pull, service.clock()):
                raise LookAgain(service.clock() + _LAG_PAUSE)
            ledger = replace(ledger, heads=heads.follow(ledger.heads, inbox.sightings, pull, snapshot.taken_at))
        policy = service.contents.policy(repository, snapshot.policy_sha)
        bot_names = {"pacegate", own.identity.login.removesuffix("[bot]"), *policy.config.mentions}
        remarks = (remark for remark in (*inbox.remarks, *snapshot.remarks) if not own.includes(remark))
        readings = read_new(remarks, ledger, bot_names, self._claim.known_since)
        reads_labels = any(request.command.reads_labels for reading in readings for request in reading.requests)
        situation = Situation(
            snapshot=snapshot,
            ledger=ledger,
            policy=policy,
            change=service.contents.change(repository, pull) if pull and snapshot.is_open else Change(),
            links=Links(repository, service.settings.public_url),
            people=self._people(snapshot, readings) if pull else {},
            repository_labels=read_label_names(self._remote) if reads_labels else (),
            runners=service.store.fleet.online(),
        )
        return situation, readings

    def _people(self, snapshot: Snapshot, readings: Sequence[Reading]) -> dict[str, Person]:
        """The author's access may come from the cache; that of someone who gives a command may not."""
        speakers = {each.remark.author for each in readings if any(one.command.reads_access for one in each.requests)}
        epoch = self._claim.access_epoch
        return {
            login: self._service.people.look_up(self._remote, login, epoch=epoch, afresh=login in speakers)
            for login in {snapshot.author, snapshot.pusher, *speakers}
        }

    def _decide_and_commit(
        self, situation: Situation, readings: Sequence[Reading], stored: Ledger, inbox: Inbox
    ) -> Verdict:
        situation, effects = obey(situation, readings)
        while True:
            verdict = decide(situation)
            effects |= verdict.effects
            self._books.commit(stored, situation.ledger, effects, inbox)
            if not any(isinstance(effect, RunJobs | CancelBuild) for effect in effects.values()):
                return verdict
            # Builds were made or ended, which changes what there is to say.
            stored, effects, inbox = self._books.load(), {}, Inbox()
            situation = replace(situation, ledger=stored)
