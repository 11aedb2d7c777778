"""No mail is lost or duplicated, whatever GitHub, the mail server and the workers do."""

import pytest
from sqlalchemy import select

from pacegate.playground.github.bare import Edit
from pacegate_bot.store.tables import mail_letters, mail_news
from pacegate_bot.worker.loop import Worker
from tests.support.lists import ROUTES, errors, open_issue
from tests.support.smtp import PASSWORD


def test_an_outage_a_wrong_password_and_a_restart_lose_nothing(mail_scene, smtp, logged, database_url):
    scene = mail_scene(database_url=database_url)
    smtp.is_down = True
    open_issue(scene)
    for words in ("one", "two"):
        scene.comment("bo", words)
    open_issue(scene, title="Another")
    scene.wait(minutes=5)
    assert smtp.connections == 2  # one for each pause, not one for each mail

    smtp.is_down, smtp.password = False, "changed"
    scene.wait(minutes=5)
    assert "535" in errors(logged, "cannot be used")[-1]["error"]
    assert (smtp.take(), PASSWORD in repr(logged)) == ([], False)

    smtp.password = PASSWORD
    scene.harness.configure(**smtp.settings)
    scene.wait(minutes=5)
    texts = [(mail["Subject"], mail.text.split("\n")[3]) for mail in smtp.take()]
    texts.remove(("[I] Another [project]", "It crashes."))
    assert [words for _, words in texts] == ["It crashes.", "one", "two"]


@pytest.mark.long
def test_a_refusal_delays_no_other_mail_and_a_deferral_only_its_thread(mail_scene, smtp, logged):
    lists = "[gone@lists.example.test, grey@lists.example.test, dev@lists.example.test]"
    scene = mail_scene(f"mail: {{issues: {lists}}}")
    smtp.answers = {
        "gone@lists.example.test": "550 5.1.1 No such list",
        "grey@lists.example.test": "450 4.2.0 Greylisted",
        "pills": "554 5.7.1 Spam",
        "slow": "451 4.3.0 Try later",
    }
    open_issue(scene)
    for words in ("pills", "slow", "last"):
        scene.comment("bo", words)
    open_issue(scene, body="elsewhere")
    scene.wait(seconds=10)

    def arrived():
        mails = smtp.take()
        return [[mail.text.split("\n")[3] for mail in mails if mail.list == name] for name in ("dev", "grey")]

    assert arrived() == [["It crashes.", "elsewhere"], []]
    refusals = {(line["to"].partition("@")[0], line["error"]) for line in errors(logged, "permanently")}
    assert refusals == {("gone", "550 5.1.1 No such list")}
    smtp.answers = {"pills": "554 5.7.1 Spam"}
    scene.wait(minutes=5)
    open_issue(scene, body="elsewhere")  # shows that the server still takes mail from this sender
    scene.wait(minutes=10)
    dev, grey = ([words for words in each if words != "elsewhere"] for each in arrived())
    assert [line["error"] for line in errors(logged, "permanently")].count("554 5.7.1 Spam") >= 2
    assert (dev, grey) == (["slow", "last"], ["It crashes.", "slow", "last"])

    smtp.is_down = True
    scene.comment("bo", "written while it was allowed")
    scene.wait(seconds=10)
    smtp.is_down = False
    scene.harness.configure(**smtp.settings | {"mail_allow": "*=dev@lists.example.test"})
    scene.wait(minutes=5)
    assert [mail.list for mail in smtp.take()] == ["dev"]


@pytest.mark.long
def test_two_workers_send_once_and_a_dead_workers_mail_goes_later(mail_scene, smtp, database_url):
    scene = mail_scene(database_url=database_url)
    other, found_work = Worker(scene.harness.service), []
    smtp.while_receiving = lambda: found_work.append(other.mail_once())
    open_issue(scene, settle=False)
    scene.comment("bo", "one")
    scene.wait(seconds=10)
    assert (len(smtp.take()), found_work) == (2, [False, False])

    scene.comment("bo", "two")
    scene.tick()
    while scene.harness.worker.reconcile_once():
        pass
    abandoned = scene.store.mail_outbox.claim()
    scene.wait(minutes=15)
    assert smtp.take() == []
    scene.wait(minutes=5)
    assert [mail["Message-ID"] for mail in smtp.take()] == [abandoned.mail.message_id]

    def kept():
        with scene.store.database.reading() as connection:
            assert connection.execute(select(mail_letters)).all() == []
            return connection.execute(select(*mail_news.c["kind", "news"]).order_by(mail_news.c.id)).all()

    assert kept() == [("opened", None), ("commented", None), ("commented", None)]
    scene.tick(31 * 86400)
    scene.look_again()
    scene.look_again()
    scene.wait(seconds=10)
    assert (kept(), smtp.take()) == ([("opened", None)], [])


@pytest.mark.long
def test_lost_webhooks_are_recovered_and_late_ones_mail_nothing_more(mail_scene, smtp):
    scene = mail_scene(ROUTES)
    lost = []

    def without_webhook(action, login, *arguments, **options):
        with scene.hub.hooks.held() as events:
            result = scene.act(action, login, *arguments, settle=False, **options)
        lost.extend(events)
        scene.wait(minutes=5)
        scene.wait(seconds=10)
        return result

    branches = scene.world.branches
    pull = scene.pull = without_webhook(branches.open_pull, "zed", Edit({"x": "1\n"}), "A change")
    without_webhook(pull.edit, "bo", without_webhook(pull.comment, "bo", "Hm."), "Hmm.")
    without_webhook(pull.review, "ana", "APPROVED", inline=["Nice."])
    without_webhook(branches.push, "zed", pull.issue, Edit({"x": "2\n"}))
    scene.wait(minutes=5)
    scene.look_again()  # warms the caches
    assert [each.path for each in scene.requests_during(scene.look_again)] == ["/graphql"]
    without_webhook(pull.set_open, "zed", False)
    without_webhook(pull.set_open, "zed", True)
    without_webhook(scene.world.merges.merge, "ana", pull.issue, "merge")
    scene.wait(minutes=10)
    without_webhook(pull.comment, "bo", "Thanks.")

    mails = smtp.take()
    assert [mail.headline for mail in mails if mail.list == "commits"] == ["The branch main was updated:"]
    assert [mail.headline for mail in mails if mail.list == "dev"] == [
        "zed opened pull request #1:",
        "bo commented on pull request #1:",
        "A comment by bo on pull request #1 was edited:",
        "ana approved pull request #1:",
        "The branch of pull request #1 was updated:",
        "Pull request #1 was closed:",
        "Pull request #1 was reopened:",
        "Pull request #1 was merged into main:",
        "bo commented on pull request #1:",
    ]
    assert "===== x =====\n> @@ -0,0 +1 @@\n> +1\n\nNice." in mails[3].text
    scene.hub.hooks.waiting.extend(reversed(lost))
    scene.wait(minutes=5)
    scene.wait(seconds=10)
    assert smtp.take() == []


@pytest.mark.long
def test_a_push_to_another_branch_is_mailed_once_whether_or_not_its_webhook_comes(mail_scene, smtp):
    scene = mail_scene(ROUTES)
    scene.act(scene.world.branches.land, "ana", Edit({"v": "1"}), "release")
    with scene.hub.hooks.held() as lost:
        scene.act(scene.world.branches.land, "bo", Edit({"v": "2"}), "release", settle=False)
    scene.wait(minutes=11)
    assert [mail.headline.split()[0] for mail in smtp.take()] == ["ana", "bo"]
    scene.hub.hooks.waiting.extend(lost)
    scene.wait(minutes=6)
    assert smtp.take() == []


def test_mail_waits_for_github_and_for_webhooks_that_arrive_out_of_order(mail_scene, smtp):
    scene = mail_scene()
    with scene.hub.hooks.held() as events:
        issue = open_issue(scene, settle=False)
        scene.comment("bo", "Fixed.", settle=False)
        issue.set_open(scene.who("bo"), False)
    scene.hub.hooks.deliver(events[1])
    scene.settle()  # its reconcile finds the other two
    scene.hub.hooks.waiting.extend([events[2], events[0]])
    scene.settle()
    scene.fail("POST /graphql")
    scene.wait(seconds=10)
    assert smtp.take() == []
    scene.wait(seconds=10)
    assert smtp.headlines() == ["rita opened issue #1:", "bo commented on issue #1:", "bo closed issue #1:"]
