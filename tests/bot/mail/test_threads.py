"""What a subscriber of the lists gets."""

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.state import NO_COMMIT
from tests.support.lists import CONFIG, ROUTES, errors, open_issue

TITLE = "Größere Stapel für das Modell: 模型的批量大小 🚀, après la mesure à Genève, née de cette idée très ancienne"


def test_a_pull_request_is_one_thread_from_opened_to_merged(mail_scene, smtp):
    scene = mail_scene(files={"src/x.py": "x = 1\ny = 2\n"})
    files = {"src/x.py": "x = 1\ny = 3\n", "src/ü.py": "".join(f"line {n}\n" for n in range(40))}
    pull = scene.open(files=files, title=TITLE, body="Schneller.\r\n.\r\nFrom now on: " + "long " * 400, settle=False)
    comment = scene.comment("bo", "Why 3?", settle=False)
    scene.hub.hooks.deliver_all()
    scene.act(pull.edit, "bo", comment, "Why 3, Zoë?", settle=False)
    scene.act(pull.review, "ana", "CHANGES_REQUESTED", "Two things.", inline=["Name it.", "Too long."], settle=False)
    edit = Edit({"src/x.py": "THREE = 3\n"}, message="Nomme la constante à part\n\nAs asked.")
    scene.act(scene.world.branches.push, "zed", pull.issue, edit)
    scene.act(pull.set_open, "zed", False, settle=False)
    scene.act(pull.set_open, "zed", True, settle=False)
    scene.act(scene.world.merges.merge, "ana", pull.issue, "squash")
    scene.wait(seconds=10)

    mails = smtp.take()
    (commits,), (first, *replies) = ([mail for mail in mails if mail.list == name] for name in ("commits", "dev"))
    assert [mail.headline for mail in (first, *replies)] == [
        "zed opened pull request #1:",
        "bo commented on pull request #1:",
        "bo edited their comment on pull request #1:",
        "ana requested changes to pull request #1:",
        "zed updated the branch of pull request #1:",
        "zed closed pull request #1:",
        "zed reopened pull request #1:",
        "ana merged pull request #1 into main:",
    ]
    assert scene.said("APPROVALNOTIFIER")  # which the list was spared
    assert (first["Subject"], first["In-Reply-To"]) == (f"[PR] {TITLE} [project]", None)
    assert first["From"] == '"zed (via GitHub)" <git@example.test>'
    assert first["Date"].datetime == pull.issue.created_at
    assert "Schneller.\n.\nFrom now on: " + "long " * 399 in first.text
    assert {(mail["Subject"], mail["In-Reply-To"], mail["References"]) for mail in replies} == {
        (f"Re: [PR] {TITLE} [project]", first["Message-ID"], first["Message-ID"])
    }
    assert len({mail["Message-ID"] for mail in mails}) == len(mails)
    commented, edited, reviewed, pushed = (mail.text for mail in replies[:4])
    assert f"#issuecomment-{comment.id}\n\nWhy 3?\n" in commented
    assert "Why 3, Zoë?" in edited
    assert (
        "Two things.\n\n===== src/x.py =====\n> @@ -1,2 +1,2 @@\n>  x = 1\n> -y = 2\n> +y = 3\n\nName it." in reviewed
    )
    assert "===== src/ü.py =====\n> @@ -0,0 +1,40 @@\n> [...]\n> +line 28\n" in reviewed
    assert "> +line 39\n\nToo long." in reviewed
    assert (
        f"1 new commit:\n  {scene.head[:10]} Nomme la constante à part (zed)\n\n1 changed file:\n  src/x.py" in pushed
    )
    assert commits["Subject"].startswith("(project) branch main updated: ")
    assert commits["Subject"].endswith(f" -> {pull.issue.merge_commit[:10]}")
    assert "2 changed files:\n  src/x.py\n  src/ü.py" in commits.text

    for event, _ in list(scene.hub.hooks.delivered):
        scene.hub.hooks.deliver(event)
    scene.wait(minutes=5)
    assert smtp.take() == []


def test_a_title_is_text_and_adds_no_header(mail_scene, smtp):
    scene = mail_scene()
    titles = {
        "Fix\r\nBcc: spy@example.test\r\n\r\nbody": "Fix Bcc: spy@example.test body",
        "Fix\u2028Bcc: spy@example.test\x85X: y\x0b\x00z": "Fix Bcc: spy@example.test X: y z",
        "=?utf-8?q?Fix=0D=0ABcc:_spy@example.test?=": "=?utf-8?q?Fix=0D=0ABcc:_spy@example.test?=",
        "語" * 256: "語" * 256,
        "word, " * 40 + "end": "word, " * 40 + "end",
    }
    for title in titles:
        open_issue(scene, title=title, body="\x1b[2Jwiped", settle=False)
    scene.settle()
    scene.wait(seconds=10)

    assert [each.rcpt_tos for each in smtp.received] == [["dev@lists.example.test"]] * len(titles)
    assert all(each.content.isascii() for each in smtp.received)
    mails = smtp.take()
    assert [mail["Subject"] for mail in mails] == [f"[I] {shown} [project]" for shown in titles.values()]
    assert len({tuple(mail.keys()) for mail in mails}) == 1
    assert not any(mail["Bcc"] or mail.defects or "\x1b" in mail.text for mail in mails)


@pytest.mark.long
def test_kinds_are_routed_separately_and_only_where_the_operator_allows(mail_scene, smtp, logged):
    config = """
    mail:
      pull_requests:
        to: [dev@lists.example.test, boss@elsewhere.test]
        commented: [github@lists.example.test, GitHub@lists.example.test]
        pushed: []
      issues: {opened: bugs@lists.example.test}
      commits: commits@lists.example.test
      bots: [helper]
    """
    scene = mail_scene(config)
    open_issue(scene)
    scene.comment("bo", "No list wants this.")
    scene.act(scene.world.branches.land, "tidy[bot]", Edit({"a": "1"}), "scaffolding")
    scene.act(scene.open("tidy[bot]").set_open, "tidy[bot]", False)
    own_list = {CONFIG: "mail: {pull_requests: mine@lists.example.test}"}
    scene.act(scene.world.branches.land, "ana", Edit(own_list), "release")
    scene.open(files={CONFIG: own_list[CONFIG] + "\n"}, base="release")
    scene.comment("tidy[bot]", "Coverage fell.")
    scene.act(scene.pull.edit, "helper[bot]", scene.comment("helper[bot]", "Preview is up."), "Preview is down.")
    scene.push()
    scene.comment("zed", "/close")
    scene.wait(seconds=10)

    assert [(mail.list, mail.headline) for mail in smtp.take()] == [
        ("bugs", "rita opened issue #1:"),
        ("commits", "ana created the branch release:"),
        ("dev", "zed opened pull request #3:"),
        ("github", "helper[bot] commented on pull request #3:"),
        ("github", "zed commented on pull request #3:"),
        ("dev", "pacegate[bot] closed pull request #3:"),
    ]
    remedies = {line["remedy"] for line in errors(logged, "not allowed")}
    assert [each.partition(",")[0] for each in remedies] == [
        "add playground/project=boss@elsewhere.test to PACEGATE_MAIL_ALLOW"
    ]


@pytest.mark.long
def test_rebases_and_branch_creation_and_deletion(mail_scene, smtp):
    scene = mail_scene(
        "mail: {pull_requests: dev@lists.example.test, commits: {to: c@lists.example.test, branches: v*}}"
    )
    branches, start = scene.world.branches, scene.world.repository.branches["main"]
    scene.open()
    scene.land({"README.md": "not mailed"})
    scene.act(branches.rebase, "zed", scene.pull.issue)
    scene.act(branches.land, "ana", Edit({"v": "1"}, message="Release"), "v1")
    scene.wait(seconds=10)
    scene.act(branches.move, "ana", "v1", start)
    scene.act(branches.move, "ana", "v1", NO_COMMIT)
    scene.wait(seconds=10)

    _, rebased, created, rewound, deleted = smtp.take()
    assert rebased.headline == "zed force-pushed the branch of pull request #1:"
    assert (
        f"dropped 1 commit from the branch.\n\n1 new commit:\n  {scene.head[:10]} Change files (zed)\n\n--"
        in rebased.text
    )
    assert "1 new commit:" in created.text
    assert (rewound.headline, deleted.headline) == ("ana force-pushed the branch v1:", "ana deleted the branch v1:")
    assert "dropped 2 commits" in rewound.text
    assert deleted["Subject"] == f"(project) branch v1 deleted: {start[:10]}"

    scene.hub.emit(scene.world.repository, "push", scene.who("ana"), ref="refs/heads/v2", before=start, after="f" * 40)
    scene.settle()
    for _ in range(5):
        scene.wait(seconds=20)
    assert ["no longer has these commits" in mail.text for mail in smtp.take()] == [True]


@pytest.mark.long
def test_a_private_repository_needs_its_own_allowlist_and_a_token_mails_its_person_only(mail_scene, smtp, logged):
    scene = mail_scene(private=True, token_of="cy")
    open_issue(scene, title="Secret")
    scene.wait(seconds=10)
    assert smtp.connections == 0
    assert "PACEGATE_MAIL_ALLOW_PRIVATE" in errors(logged, "not allowed")[0]["remedy"]

    scene.harness.configure(**smtp.settings, mail_allow_private="playground/project=dev@lists.example.test")
    scene.open("ana")
    scene.comment("cy", "Speaking for myself.")
    scene.wait(seconds=10)
    assert scene.said("APPROVALNOTIFIER")
    assert smtp.headlines() == ["ana opened pull request #2:", "cy commented on pull request #2:"]


@pytest.mark.long
def test_on_an_enterprise_server_a_public_repository_needs_the_private_allowlist(mail_scene, smtp, logged):
    scene = mail_scene(enterprise=True)
    open_issue(scene, title="For employees")
    scene.wait(seconds=10)
    assert smtp.connections == 0
    assert "PACEGATE_MAIL_ALLOW_PRIVATE" in errors(logged, "not allowed")[0]["remedy"]

    scene.harness.configure(**smtp.settings, private_mode=False)
    open_issue(scene, title="For everyone")
    scene.wait(seconds=10)
    assert len(smtp.take()) == 1


@pytest.mark.long
def test_nothing_from_a_time_without_mail_is_ever_mailed(make_scene, smtp):
    scene = make_scene({CONFIG: ROUTES})

    def talk(words):
        with scene.hub.hooks.held():
            scene.comment("bo", f"{words}, unheard", settle=False)
        scene.comment("bo", words)
        scene.wait(minutes=1)

    def mailed():
        return [mail.text.split("\n")[3] for mail in smtp.take() if mail.list == "dev"]

    open_issue(scene)
    talk("before the operator")
    assert scene.store.mail_events.known(scene.store.repositories.present()[0], "1") == []
    scene.harness.configure(**smtp.settings)
    scene.wait(minutes=5)
    talk("on")
    assert mailed() == ["on, unheard", "on"]

    for silent in (f"mode: shadow\n{ROUTES}", "mentions: []"):
        scene.land({CONFIG: silent})
        talk("off")
        assert smtp.take() == []
        scene.land({CONFIG: ROUTES})
        talk("on again")
        assert mailed() == ["on again, unheard", "on again"]

    scene.harness.configure()
    talk("the operator's pause")
    scene.harness.configure(**smtp.settings)
    scene.wait(minutes=5)
    scene.land({CONFIG: ROUTES.replace("issues", "isues")})
    talk("despite a slip")
    assert smtp.take() == []
    scene.land({CONFIG: ROUTES})
    scene.wait(minutes=5)
    assert mailed() == ["despite a slip, unheard", "despite a slip"]
