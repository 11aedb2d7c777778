"""Detects that the database has been restored to an earlier state.

After a restore the service must not run again the commands that it has forgotten, although it does run those that it
missed while it was down. It detects a restore in three ways:

- `pacegate restore` leaves a request in the database.
- A worker records a heartbeat in the database, and then in its data folder. A database whose heartbeat is the older of
  the two was restored by other means, such as a file copy or pg_restore.
- Where the data folder was lost or restored too, GitHub still shows what the bot did and the database does not know.

Whichever comes first records the restore for all workers.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import structlog

from pacegate_bot.dispatch.after_restore import Restore, unrecorded_comments, unrecorded_events
from pacegate_bot.dispatch.find_commands import arrival
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Snapshot
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.store.restores import Restores, RestoreState
from pacegate_bot.store.work_queue import Claim

_HEARTBEAT_INTERVAL = timedelta(seconds=10)
_LONGEST_RECONCILE = timedelta(minutes=5)  # from its snapshot to its last write

log = structlog.get_logger()


class RestoreDetector:
    def __init__(self, restores: Restores, clock: Clock, heartbeat_file: Path) -> None:
        self._restores = restores
        self._clock = clock
        self._file = heartbeat_file
        self._started_at = clock()
        self._has_checked = False
        self._heartbeat_at_start: datetime | None = None

    def check(self) -> RestoreState:
        """Record a restore that was requested or that the heartbeat shows. Call it before any reconcile or sweep."""
        on_disk = self._heartbeat_on_disk()  # first, since it is written last
        records = self._restores.read()
        self._heartbeat_at_start = self._heartbeat_at_start or records.heartbeat
        if records.is_requested or (on_disk and (records.heartbeat is None or records.heartbeat < on_disk)):
            self._record_restore(self._clock() if self._has_checked else self._started_at)
            self._write_heartbeat(max(self._clock(), on_disk or self._started_at))
            records = self._restores.read()
        self._has_checked = True
        return records

    def heartbeat(self) -> None:
        last, now = self.check().heartbeat, self._clock()
        if last is None or now >= last + _HEARTBEAT_INTERVAL:
            self._write_heartbeat(now)

    def last_restore(self, claim: Claim, snapshot: Snapshot, ledger: Ledger, *, is_app: bool) -> Restore | None:
        """Return the last restore if this pull request or issue predates it. The snapshot may itself reveal one."""
        restored_at = self.check().restored_at
        since = max(arrival(claim.known_since), restored_at or arrival(claim.known_since))
        # With a token, an event under the bot's login may be the token owner's own.
        events = unrecorded_events(snapshot, ledger, self._known_until(claim)) if is_app else []
        if any(since < at <= self._started_at for at in (*unrecorded_comments(snapshot, ledger), *events)):
            self._record_restore(restored_at := self._started_at)
        if restored_at is None or snapshot.description.at > restored_at:
            return None
        is_first_reconcile = claim.looked_at is None or claim.looked_at <= restored_at
        if is_first_reconcile and (snapshot.updated_at or snapshot.taken_at) > (
            claim.looked_at or snapshot.description.at
        ):
            self._restores.drop_waiting_edits(claim)
        return Restore(restored_at, is_first_reconcile)

    def _known_until(self, claim: Claim) -> datetime | None:
        """The latest time at which a recorded reconcile can have written here before this process started."""
        if claim.looked_at is None:
            return None
        stopped_by = max(self._heartbeat_at_start or self._started_at, claim.looked_at) + 3 * _HEARTBEAT_INTERVAL
        return min(claim.looked_at + _LONGEST_RECONCILE, stopped_by)

    def _record_restore(self, restored_at: datetime) -> None:
        log.warning("the database was restored; earlier commands will not be repeated", until=restored_at.isoformat())
        self._restores.note(restored_at)

    def _write_heartbeat(self, now: datetime) -> None:
        self._restores.beat(now)
        with suppress(OSError):  # a restore can still be detected in the other two ways
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(now.isoformat())

    def _heartbeat_on_disk(self) -> datetime | None:
        try:
            at = datetime.fromisoformat(self._file.read_text())
        except (OSError, ValueError):
            return None
        return at if at.tzinfo else None
