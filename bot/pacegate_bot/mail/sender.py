"""Sends the mail outbox over SMTP. It has its own thread and never calls GitHub, so neither delays the other."""

from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import timedelta

import structlog

from pacegate_bot.mail.smtp import Connection, Deferred, MailRejected, ServerUnavailable, Unexplained
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import covers
from pacegate_bot.service.service import backoff
from pacegate_bot.settings.smtp import MailSettings
from pacegate_bot.store.database import LeaseLost
from pacegate_bot.store.mail_outbox import LeasedMail, MailOutbox

_MAILS_PER_CONNECTION = 20  # servers limit this
_FIRST_WAIT = timedelta(seconds=30)
_MAX_UNEXPLAINED = 480  # attempts, which take five days

log = structlog.get_logger()


def is_allowed(settings: MailSettings, repository: Repository, address: str) -> bool:
    """Whether the operator allows mail to this address. If not, log the setting that would allow it."""
    if settings.allows(repository, address):
        return True
    variable = "PACEGATE_MAIL_ALLOW_PRIVATE" if settings.is_private(repository) else "PACEGATE_MAIL_ALLOW"
    remedy = f"add {repository.full_name}={address} to {variable}, or take the address out of the repository's config"
    log.warning("mail to this address is not allowed", repository=repository.full_name, to=address, remedy=remedy)
    return False


class MailSender:
    def __init__(self, outbox: MailOutbox, settings: MailSettings, owners: Sequence[str], clock: Clock) -> None:
        self._settings = settings
        self._owners = owners
        self._outbox = outbox
        self._clock = clock
        # A server failure pauses all mail, or each would retry a wrong password and get the account locked.
        self._failures = 0
        self._paused_until = clock()
        # Mails that were refused without a clear reason, each with whether the server has accepted another since.
        self._unexplained: dict[tuple[str, str], bool] = {}

    def send_due(self) -> bool:
        """Send due mail over one connection. Return False if there was none."""
        with closing(Connection(self._settings)) as connection:
            for count in range(_MAILS_PER_CONNECTION):
                if self._clock() < self._paused_until or (leased := self._outbox.claim()) is None:
                    return count > 0
                with suppress(LeaseLost):
                    self._send(connection, leased)
                if self._failures:
                    break
        return True

    def _send(self, connection: Connection, leased: LeasedMail) -> None:
        mail = leased.mail
        about = {"repository": leased.repository.full_name, "to": mail.recipient, "message_id": mail.message_id}
        try:
            # The allowlist may have changed since it was rendered, or the repository may have gone private.
            is_served = covers(self._owners, leased.repository.full_name)
            if is_served and is_allowed(self._settings, leased.repository, mail.recipient):
                self._deliver(connection, leased)
                log.info("mail sent", **about)
        except ServerUnavailable as failure:
            self._failures += 1
            self._paused_until = self._clock() + backoff(_FIRST_WAIT, self._failures)
            log.error("the mail server cannot be used; mail waits", error=str(failure), host=self._settings.server.host)
            self._outbox.postpone(leased, self._paused_until)
            return
        except Deferred as deferral:
            log.warning("the mail server deferred a mail", error=str(deferral), **about)
            self._failures = 0
            self._outbox.postpone(leased, self._clock() + backoff(_FIRST_WAIT, leased.attempts))
            return
        except MailRejected as rejection:
            log.error("the mail server rejected a mail permanently", error=str(rejection), **about)
        self._failures = 0
        self._unexplained.pop((mail.message_id, mail.recipient), None)
        self._outbox.remove(leased)

    def _deliver(self, connection: Connection, leased: LeasedMail) -> None:
        """Send one mail. An unexplained refusal is final only if it recurs after the server accepts another mail."""
        key = leased.mail.message_id, leased.mail.recipient
        try:
            connection.send(leased.mail, guard=lambda: self._outbox.renew(leased))
        except Unexplained as refusal:
            if self._unexplained.setdefault(key, False) or leased.attempts >= _MAX_UNEXPLAINED:
                raise
            raise Deferred(str(refusal)) from None
        self._unexplained = dict.fromkeys(self._unexplained, True)
