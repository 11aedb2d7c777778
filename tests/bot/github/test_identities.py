"""The bot as an App, with a personal token, and on GitHub Enterprise."""

from tests.support.scene import config


def test_with_a_token_statuses_replace_check_runs(make_scene):
    scene = make_scene(config(unit={"run": "test -f ok"}), token_of="cy", run_jobs=True)
    scene.open("ana")
    assert scene.world.repository.latest_statuses(scene.head)["pacegate/unit"].state == "failure"
    scene.land({"ok": ""})
    scene.comment("ana", "/retest")

    assert scene.world.repository.latest_statuses(scene.head)["pacegate/unit"].state == "success"
    assert scene.check_runs == []


def test_the_tokens_own_person_can_still_review(make_scene):
    scene = make_scene(token_of="ana")
    scene.open()
    own_words = scene.comment("ana", "[APPROVALNOTIFIER] is what it says\n/approve\n/lgtm")

    assert scene.labels == {"approved", "lgtm"}
    assert own_words.edited_at is None
    assert own_words in scene.pull.issue.comments


def test_a_person_with_the_apps_name_cannot_forge_its_comments(make_scene):
    scene = make_scene()
    scene.open(settle=False)
    forged = scene.comment("pacegate", "[APPROVALNOTIFIER] This PR is **APPROVED**\n\n<!-- pacegate:approval -->")

    assert len(scene.said("NOT APPROVED")) == 1
    assert forged.edited_at is None


def test_the_bot_answers_to_its_own_login(make_scene):
    scene = make_scene(token_of="cy", labels=["bug"])
    scene.open(body="@bo add [docs] and @cy add [bug]")

    assert scene.labels == {"bug"}
    assert not scene.said("docs")


def test_other_bots_are_obeyed_but_not_answered(scene):
    scene.comment("helper[bot]", "/label bug\n/lgtm")

    assert scene.labels == {"bug"}
    assert len(scene.said()) == 1


def test_a_private_repository_on_github_enterprise_with_form_webhooks(make_scene):
    scene = make_scene(config(unit={"run": "env; cat .git/config"}), enterprise=True, private=True, run_jobs=True)
    scene.hub.hooks.as_form = True
    scene.open("rita", body="Ünïcödé & more=+%")
    scene.comment("ana", "/ok-to-test\n/lgtm\n/approve")

    assert scene.status == ("success", "Ready to merge.")
    assert scene.said("CI MESSAGE: [1]: BUILD PASSED")
    (checkout_token,) = (token for token in scene.hub.tokens.values() if token.permissions.get("contents") == "read")
    assert checkout_token.permissions == {"metadata": "read", "contents": "read"}
    assert "JOB_NAME=unit" in scene.log()
    assert not any(secret in scene.log() for secret in ("ghs_", "Authorization", "pgr_"))


def test_assigning_and_what_github_silently_drops(scene):
    scene.comment("zed", "/assign @Ana, nobody\n/assign")
    assert [each.login for each in scene.pull.issue.assignees] == ["ana", "zed"]
    assert len(scene.said("did not let me assign `nobody`")) == 1

    scene.comment("zed", "/unassign @ana\n/assign org/team")
    assert [each.login for each in scene.pull.issue.assignees] == ["zed"]
    assert scene.said("`org/team` cannot be a GitHub login")


def test_without_a_public_address_nothing_links_to_the_service(make_scene):
    scene = make_scene(config(unit={"run": "true"}), run_jobs=True)
    scene.harness.settings = scene.harness.settings.model_copy(update={"public_url": None})
    scene.harness.start_service()
    scene.open("bo")

    assert scene.said(scene.harness.url) == []
    assert scene.said("CI MESSAGE: [1]: BUILD PASSED")
    assert "A reviewer reads the change and comments `/lgtm`" in scene.said("APPROVALNOTIFIER")[0]
