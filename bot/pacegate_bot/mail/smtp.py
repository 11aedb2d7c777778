"""One connection to the mail server, with its failures classified by what the caller should do next."""

import re
import smtplib
import ssl
from collections.abc import Callable
from contextlib import suppress

from pacegate_bot.model.mail import OutgoingMail
from pacegate_bot.settings.smtp import MailSettings, Security

# Seconds for each answer, as RFC 5321 asks (4.5.3.2). A server may scan a letter before it answers, and would deliver
# each copy that we gave up on and sent again.
_TIMEOUT = 300
_SENDING_TIMEOUT = 600
_FAREWELL_TIMEOUT = 60
_ABOUT_US = (421, 530, 534, 535, 538)  # closing down, or wanting a login or TLS
_TOO_LARGE = re.compile(r"552 |5\d\d 5\.(3\.4|2\.3) ")
_NO_SUCH_RECIPIENT = re.compile(r"5\d\d 5\.(1\.([1236]|10)|2\.1) ")
# Many servers refuse a sender only once they know the recipient. The operator can mend that, and a quota ends.
_MENDABLE = re.compile(
    r"^5\d\d 5\.(1\.[78]|4\.5|2\.25\d|7\.(2[0-7]|57|60|515|7\d\d)) |(sender address|client host|helo command) rejected"
    r"|relay(ing)? (access )?(denied|not permitted)|unable to relay"
    r"|address is not verified|SendAsDenied|sending (paused|suspended)",
    re.IGNORECASE,
)


class ServerUnavailable(Exception):
    """No letter can go just now."""


class Deferred(Exception):
    """This letter may go later."""


class MailRejected(Exception):
    """This letter will never go."""


class Unexplained(MailRejected):
    """The answer does not show whether the server objects to this letter, or to every letter from this sender."""


class Connection:
    """It connects when the first letter comes."""

    def __init__(self, settings: MailSettings) -> None:
        self._settings = settings
        self._smtp: smtplib.SMTP | None = None

    def send(self, mail: OutgoingMail, *, guard: Callable[[], None]) -> None:
        """`guard` runs at the last moment before sending."""
        try:
            smtp = self._smtp or self._connect()
            guard()
            _wait_at_most(smtp, _SENDING_TIMEOUT)
            smtp.sendmail(self._settings.sender, [mail.recipient], mail.content)
        except smtplib.SMTPRecipientsRefused as refusal:
            raise _about_the_letter(*refusal.recipients[mail.recipient]) from None
        except smtplib.SMTPDataError as refusal:
            self.close()  # where DATA itself was refused, smtplib leaves the transaction open
            raise _about_the_letter(refusal.smtp_code, refusal.smtp_error) from None
        except smtplib.SMTPResponseException as refusal:  # to our greeting, our login, or the sender with the size
            answer = _answer(refusal.smtp_code, refusal.smtp_error)
            raise (MailRejected if _TOO_LARGE.match(answer) else ServerUnavailable)(answer) from None
        except OSError as error:  # as smtplib's and ssl's errors are
            raise ServerUnavailable(str(error) or type(error).__name__) from None

    def _connect(self) -> smtplib.SMTP:
        server, context = self._settings.server, ssl.create_default_context(cafile=self._settings.ca_file)
        our_name = self._settings.sender.partition("@")[2]
        if server.security is Security.TLS:
            self._smtp = smtplib.SMTP_SSL(server.host, server.port, our_name, timeout=_TIMEOUT, context=context)
        else:
            self._smtp = smtplib.SMTP(server.host, server.port, our_name, timeout=_TIMEOUT)
        if server.security is Security.STARTTLS:
            self._smtp.starttls(context=context)  # raises if the server does not offer it
        if server.user:
            self._smtp.login(server.user, server.password)
        return self._smtp

    def close(self) -> None:
        if self._smtp:
            with suppress(OSError):
                _wait_at_most(self._smtp, _FAREWELL_TIMEOUT)
                self._smtp.quit()
            self._smtp.close()
            self._smtp = None


def _wait_at_most(smtp: smtplib.SMTP, seconds: float) -> None:
    if smtp.sock:
        smtp.sock.settimeout(seconds)


def _about_the_letter(code: int, words: bytes | str) -> Exception:
    answer = _answer(code, words)
    if code in _ABOUT_US:
        return ServerUnavailable(answer)
    if not 500 <= code < 600 or _MENDABLE.search(answer):
        return Deferred(answer)
    return MailRejected(answer) if _TOO_LARGE.match(answer) or _NO_SUCH_RECIPIENT.match(answer) else Unexplained(answer)


def _answer(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
