"""Empties the mail's outbox. It needs nothing of GitHub and has its own thread, so neither waits for the other."""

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

_LETTERS_A_CONNECTION = 20  # servers limit this
_FIRST_WAIT = timedelta(seconds=30)
_MOST_UNEXPLAINED = 480  # tries, which take five days

log = structlog.get_logger()


def is_allowed(settings: MailSettings, repository: Repository, address: str) -> bool:
    """Tells the operator what to do about one that is not."""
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
        self._letters = outbox
        self._clock = clock
        # Trouble with the server stops all letters, or each would try a wrong password and get the account locked.
        self._troubles = 0
        self._rests_until = clock()
        # Letters that were refused without a clear reason, each with whether the server has taken another since.
        self._in_doubt: dict[tuple[str, str], bool] = {}

    def send_due(self) -> bool:
        """False if no letter was due."""
        with closing(Connection(self._settings)) as connection:
            for count in range(_LETTERS_A_CONNECTION):
                if self._clock() < self._rests_until or (held := self._letters.claim()) is None:
                    return count > 0
                with suppress(LeaseLost):
                    self._send(connection, held)
                if self._troubles:
                    break
        return True

    def _send(self, connection: Connection, held: LeasedMail) -> None:
        mail = held.letter
        about = {"repository": held.repository.full_name, "to": mail.recipient, "message_id": mail.message_id}
        try:
            # The operator may have changed their mind since it was written, or the repository gone private.
            is_served = covers(self._owners, held.repository.full_name)
            if is_served and is_allowed(self._settings, held.repository, mail.recipient):
                self._deliver(connection, held)
                log.info("mail sent", **about)
        except ServerUnavailable as trouble:
            self._troubles += 1
            self._rests_until = self._clock() + backoff(_FIRST_WAIT, self._troubles)
            log.error("the mail server cannot be used; mail waits", error=str(trouble), host=self._settings.server.host)
            self._letters.postpone(held, self._rests_until)
            return
        except Deferred as deferral:
            log.warning("the mail server put off a mail", error=str(deferral), **about)
            self._troubles = 0
            self._letters.postpone(held, self._clock() + backoff(_FIRST_WAIT, held.attempts))
            return
        except MailRejected as rejection:
            log.error("the mail server refused a mail for good", error=str(rejection), **about)
        self._troubles = 0
        self._in_doubt.pop((mail.message_id, mail.recipient), None)
        self._letters.remove(held)

    def _deliver(self, connection: Connection, held: LeasedMail) -> None:
        """An unexplained refusal is final only if it comes again after the server has taken another letter."""
        key = held.letter.message_id, held.letter.recipient
        try:
            connection.send(held.letter, guard=lambda: self._letters.renew(held))
        except Unexplained as refusal:
            if self._in_doubt.setdefault(key, False) or held.attempts >= _MOST_UNEXPLAINED:
                raise
            raise Deferred(str(refusal)) from None
        self._in_doubt = dict.fromkeys(self._in_doubt, True)
