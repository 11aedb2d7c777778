"""A real mail server on loopback, with TLS and a login, that can be told to misbehave."""

import asyncio
import email.policy
import ssl
import threading
from contextlib import contextmanager
from functools import cache

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

PASSWORD = "s3cret/p@ss"


@cache
def authority():
    return trustme.CA()


class _HangingUp(asyncio.Protocol):
    def connection_made(self, transport):
        transport.abort()


class _Session(SMTP):
    async def smtp_DATA(self, argument):  # noqa: N802
        answer, self.event_handler.to_data = self.event_handler.to_data, None
        await (self.push(answer) if answer else super().smtp_DATA(argument))


class MailServer:
    def __init__(self, scheme, ca_file):
        self.scheme, self.ca_file, self.port = scheme, ca_file, None
        self.is_down = False
        self.password = PASSWORD
        self.answers = {}  # by address, or by words in a mail: what to say instead of 250
        self.to_sender = self.to_data = None  # what to say to the next MAIL or DATA command instead
        self.while_receiving = lambda: None
        self.connections = 0
        self.logins = []
        self.received = []  # the envelopes

    @property
    def settings(self):
        login = "" if self.scheme == "smtp+plaintext" else "bot:s3cret%2Fp%40ss@"
        return {
            "smtp_url": f"{self.scheme}://{login}127.0.0.1:{self.port}",
            "smtp_ca_file": self.ca_file,
            "mail_from": "git@example.test",
            "mail_allow": "playground=*@lists.example.test",
        }

    def take(self):
        """Return the mails received since the last call, as a mail reader parses them."""
        envelopes, self.received = self.received, []
        mails = [email.message_from_bytes(each.content, policy=email.policy.default) for each in envelopes]
        for mail, envelope in zip(mails, envelopes, strict=True):
            assert max(map(len, envelope.content.split(b"\r\n"))) <= 998
            mail.list = envelope.rcpt_tos[0].partition("@")[0]
            mail.text = mail.get_content().replace("\r\n", "\n")
            mail.headline = mail.text.partition("\n")[0]
        return mails

    def headlines(self):
        return [mail.headline for mail in self.take()]

    def protocol(self, tls):
        self.connections += 1
        if self.is_down:
            return _HangingUp()
        is_starttls = self.scheme == "smtp"
        options = {"tls_context": tls if is_starttls else None, "auth_require_tls": is_starttls}
        return _Session(self, hostname="mail.example.test", authenticator=self._authenticate, **options)

    def _authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password.decode())
        return AuthResult(success=(login.login, self.logins[-1]) == (b"bot", self.password), handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        answer, self.to_sender = self.to_sender, None
        envelope.mail_from = None if answer else address
        return answer or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if not session.authenticated and self.scheme != "smtp+plaintext":
            return "530 5.7.0 Authentication required"
        envelope.rcpt_tos.append(address)
        return self.answers.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.while_receiving()
        if answer := next(
            (
                said
                for words, said in self.answers.items()
                if words.encode() in envelope.content.partition(b"\r\n\r\n")[2]
            ),
            None,
        ):
            return answer
        self.received.append(envelope)
        return "250 OK"


@contextmanager
def mail_server(directory, scheme="smtp", name="127.0.0.1"):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority().issue_cert(name).configure_cert(tls)
    authority().cert_pem.write_to_path(directory / "ca.pem")
    server, loop = MailServer(scheme, directory / "ca.pem"), asyncio.new_event_loop()
    implicit = tls if scheme == "smtps" else None
    listener = loop.run_until_complete(loop.create_server(lambda: server.protocol(tls), "127.0.0.1", 0, ssl=implicit))
    server.port = listener.sockets[0].getsockname()[1]
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        for task in (tasks := asyncio.all_tasks(loop)):
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks) if tasks else asyncio.sleep(0))
        loop.close()
