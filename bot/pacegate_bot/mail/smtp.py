"""One connection to the mail server, with its failures classified by what the caller should do next."""

import re
import smtplib
import ssl
from collections.abc import Callable
from contextlib import suppress

from pacegate_bot.model.mail import OutgoingMail
from pacegate_bot.settings.smtp import MailSettings, Security

# Seconds to wait for each reply, as in RFC 5321 (4.5.3.2). A server may scan a mail before it replies, and would
# deliver every copy that we timed out on and sent again.
_TIMEOUT = 300
_SENDING_TIMEOUT = 600
_QUIT_TIMEOUT = 60
_SESSION_ERRORS = (421, 530, 534, 535, 538)  # closing down, or wanting a login or TLS
_TOO_LARGE = re.compile(r"552 |5\d\d 5\.(3\.4|2\.3) ")
_NO_SUCH_RECIPIENT = re.compile(r"5\d\d 5\.(1\.([1236]|10)|2\.1) ")
# Many servers refuse a sender only once they know the recipient. The operator can fix that, and quotas reset.
_FIXABLE = re.compile(
    r"^5\d\d 5\.(1\.[78]|4\.5|2\.25\d|7\.(2[0-7]|57|60|515|7\d\d)) |(sender address|client host|helo command) rejected"
    r"|relay(ing)? (access )?(denied|not permitted)|unable to relay"
    r"|address is not verified|SendAsDenied|sending (paused|suspended)",
    re.IGNORECASE,
)


class ServerUnavailable(Exception):
    """No mail can be sent now."""


class Deferred(Exception):
    """This mail may be accepted later."""


class MailRejected(Exception):
    """This mail will never be accepted."""


class Unexplained(MailRejected):
    """The reply does not show whether the server rejects this mail, or all mail from this sender."""


class Connection:
    """An SMTP connection, which opens when the first mail is sent."""

    def __init__(self, settings: MailSettings) -> None:
        self._settings = settings
        self._smtp: smtplib.SMTP | None = None

    def send(self, mail: OutgoingMail, *, guard: Callable[[], None]) -> None:
        """Send one mail. `guard` runs just before sending, and may raise to stop it."""
        try:
            smtp = self._smtp or self._connect()
            guard()
            _wait_at_most(smtp, _SENDING_TIMEOUT)
            smtp.sendmail(self._settings.sender, [mail.recipient], mail.content)
        except smtplib.SMTPRecipientsRefused as refusal:
            raise _classify(*refusal.recipients[mail.recipient]) from None
        except smtplib.SMTPDataError as refusal:
            self.close()  # where DATA itself was refused, smtplib leaves the transaction open
            raise _classify(refusal.smtp_code, refusal.smtp_error) from None
        except smtplib.SMTPResponseException as refusal:  # it refused our greeting, login, or sender and size
            answer = _answer(refusal.smtp_code, refusal.smtp_error)
            raise (MailRejected if _TOO_LARGE.match(answer) else ServerUnavailable)(answer) from None
        except OSError as error:  # includes smtplib's and ssl's other errors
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
                _wait_at_most(self._smtp, _QUIT_TIMEOUT)
                self._smtp.quit()
            self._smtp.close()
            self._smtp = None


def _wait_at_most(smtp: smtplib.SMTP, seconds: float) -> None:
    if smtp.sock:
        smtp.sock.settimeout(seconds)


def _classify(code: int, words: bytes | str) -> Exception:
    answer = _answer(code, words)
    if code in _SESSION_ERRORS:
        return ServerUnavailable(answer)
    if not 500 <= code < 600 or _FIXABLE.search(answer):
        return Deferred(answer)
    return MailRejected(answer) if _TOO_LARGE.match(answer) or _NO_SUCH_RECIPIENT.match(answer) else Unexplained(answer)


def _answer(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
