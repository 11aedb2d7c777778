"""The operator's mail settings, the SMTP connection, and the repository's mail config."""

from contextlib import closing

import pytest

from pacegate_bot.mail.smtp import Connection, Deferred, MailRejected, ServerUnavailable
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.mail import OutgoingMail
from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.config import INHERITED, read_config
from pacegate_bot.settings.service import Settings, SettingsError, from_environment
from tests.support.lists import CONFIG
from tests.support.smtp import mail_server

WHOLE = {"SMTP_URL": "smtps://bot:hunter2@127.0.0.1", "MAIL_FROM": "git@example.test", "MAIL_ALLOW": "*=a@example.test"}
LETTER = OutgoingMail("dev@lists.example.test", "<1@example.test>", b"Subject: Hi\r\n\r\nHi")


def send(settings):
    with closing(Connection(Settings.model_validate(settings).mail)) as connection:
        connection.send(LETTER, guard=list)


@pytest.mark.parametrize("scheme", ["smtps", "smtp", "smtp+plaintext"])
def test_each_scheme_delivers(tmp_path, scheme):
    with mail_server(tmp_path, scheme) as server:
        send(server.settings)
        assert server.headlines() == ["Hi"]


@pytest.mark.parametrize(
    ("scheme", "name", "changes", "cause"),
    [
        ("smtps", "127.0.0.1", {"smtp_ca_file": None}, "certificate verify failed"),
        ("smtp", "127.0.0.1", {"smtp_ca_file": None}, "certificate verify failed"),
        ("smtp", "other.example.test", {}, "mismatch"),
        ("smtp+plaintext", "127.0.0.1", {}, "STARTTLS extension not supported"),
    ],
)
def test_neither_password_nor_mail_goes_to_a_server_that_is_not_verified(tmp_path, scheme, name, changes, cause):
    with mail_server(tmp_path, scheme, name) as server:
        settings = server.settings | changes
        settings["smtp_url"] = settings["smtp_url"].replace("+plaintext://", "://bot:word@")
        with pytest.raises(ServerUnavailable, match=cause):
            send(settings)
        assert (server.logins, server.received) == ([], [])


@pytest.mark.parametrize(
    ("command", "answer", "outcome"),
    [
        ("MAIL", "553 5.7.1 Not your address", ServerUnavailable),
        ("MAIL", "550 5.3.4 Too big", MailRejected),
        ("RCPT", "553 5.7.1 <git@example.test>: Sender address rejected: not owned by user bot", Deferred),
        ("RCPT", "554 5.7.1 <dev@lists.example.test>: Relay access denied", Deferred),
        ("RCPT", "550 5.1.1 Recipient address rejected: User unknown in relay recipient table", MailRejected),
        ("DATA", "550 5.4.5 Daily sending limit exceeded", Deferred),
        ("DATA", "554 5.7.1 No", MailRejected),
    ],
)
def test_only_a_refusal_of_the_mail_itself_drops_it_and_the_next_one_goes(tmp_path, command, answer, outcome):
    with (
        mail_server(tmp_path, "smtp+plaintext") as server,
        closing(Connection(Settings.model_validate(server.settings).mail)) as connection,
    ):
        server.to_sender, server.to_data = (answer if command == each else None for each in ("MAIL", "DATA"))
        server.answers = {LETTER.recipient: answer} if command == "RCPT" else {}
        with pytest.raises(outcome, match=answer):
            connection.send(LETTER, guard=list)

        server.answers = {}
        connection.send(LETTER, guard=list)
        assert server.headlines() == ["Hi"]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("SMTP_URL", "smtps://bot:hunter2@mail..example.test", "PACEGATE_SMTP_URL: expected smtps://"),
        ("SMTP_URL", "bot:hunter2@127.0.0.1", "PACEGATE_SMTP_URL: expected smtps://"),
        ("SMTP_URL", "smtp://bot:hunter2/x@127.0.0.1", "percent-encoded"),
        ("SMTP_URL", "smtp+plaintext://bot:hunter2@127.0.0.1", "never sent in plain text"),
        ("SMTP_URL", "smtp://hunter2@127.0.0.1", "both a user and a password"),
        ("SMTP_URL", "", "also needs PACEGATE_SMTP_URL"),
        ("SMTP_CA_FILE", __file__, "PACEGATE_SMTP_CA_FILE: .* holds no certificate"),
        ("SMTP_CA_FILE", "missing.pem", "cannot read missing.pem"),
        ("MAIL_FROM", "Git <git@example.test>", "PACEGATE_MAIL_FROM: expected an address without a name"),
        ("MAIL_ALLOW", "dev@example.test", "PACEGATE_MAIL_ALLOW: expected entries such as"),
        ("MAIL_ALLOW", " , ", "also needs PACEGATE_MAIL_ALLOW"),
    ],
)
def test_a_bad_setting_is_named_and_the_password_is_not(monkeypatch, name, value, error):
    for variable, text in (WHOLE | {name: value}).items():
        monkeypatch.setenv(f"PACEGATE_{variable}", text)
    with pytest.raises(SettingsError, match=error) as caught:
        from_environment()
    assert "hunter2" not in str(caught.value)


def test_an_allowlist_entry_applies_to_its_repositories_only():
    given = {name.lower(): value for name, value in WHOLE.items()}
    mail = Settings.model_validate(given | {"mail_allow": "Acme = *@acme.test;\n b/app-*=Dev@b.test"}).mail

    def allowed(name, private=False):
        repository = Repository(1, name, "", "", private, True, None)
        addresses = ("x@acme.test", "x@acme.test.example.test", "x@notacme.test", "dev@b.test")
        return [each for each in addresses if mail.allows(repository, each)]

    assert (allowed("ACME/any"), allowed("b/app-1")) == (["x@acme.test"], ["dev@b.test"])
    assert allowed("acme-fan/any") == allowed("b/other") == allowed("acme/any", private=True) == []


def test_the_config_names_each_mistake_and_builds_on_the_organisations():
    text = (
        b"mail:\n  commits: a%b.test@acme.test\n  issues:\n    merged: x@acme.test\n  pull_requests: a@b.test, c@b.test"
    )
    with pytest.raises(InvalidFile) as caught:
        read_config({CONFIG: text})
    problems = sorted(caught.value.problems)
    assert [each.line for each in problems] == [2, 4, 5]
    assert "expected one plain address" in problems[0].message

    with pytest.raises(InvalidFile, match=r"mail\.commits\.to: this key is required"):
        read_config({CONFIG: b"mail: {commits: {branches: main}}"})

    files = {INHERITED + CONFIG: b"mail: {issues: all@acme.test}", CONFIG: b"mail: {issues: {edited: []}}"}
    routes = read_config(files).mail.issues
    assert (routes.addresses("opened"), routes.addresses("edited")) == (("all@acme.test",), ())
