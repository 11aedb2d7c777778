"""A provider that refuses the sender only once it has the whole mail."""

import pytest

from tests.support.lists import errors, open_issue

pytestmark = pytest.mark.long

KNOWN = [
    "554 Message rejected: Email address is not verified. The following identities failed the check: git@example.test",
    "554 5.2.252 SendAsDenied; bot@example.test not allowed to send as git@example.test",
    "550 5.7.60 SMTP; Client does not have permissions to send as this sender",
    "550 5.7.26 This mail has been blocked because the sender is unauthenticated",
]


@pytest.mark.parametrize("answer", KNOWN)
def test_the_mail_waits_even_while_other_mail_goes(mail_scene, smtp, logged, answer):
    scene = mail_scene()
    smtp.answers = {"It crashes.": answer}
    open_issue(scene)
    scene.wait(seconds=10)
    open_issue(scene, body="Another")
    scene.wait(minutes=10)
    assert len(smtp.take()) == 1

    smtp.answers = {}
    scene.wait(minutes=20)
    assert ["It crashes." in mail.text for mail in smtp.take()] == [True]
    assert errors(logged, "permanently") == []


def test_no_mail_is_lost_while_all_is_refused_for_an_unknown_reason(mail_scene, smtp):
    scene = mail_scene()
    open_issue(scene, body="Before")
    scene.wait(seconds=10)
    smtp.answers = {"It crashes.": "554 Transaction failed"}
    for _ in range(2):
        open_issue(scene)
    scene.wait(minutes=30)
    smtp.answers = {}
    scene.wait(minutes=20)

    assert len(smtp.take()) == 3
