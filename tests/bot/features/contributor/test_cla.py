import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.state import Rules
from pacegate_bot.model.cla import Signer
from tests.support.scene import configured

pytestmark = pytest.mark.long

URL = "https://example.com/cla"


def is_covered(scene):
    return scene.check("pacegate/cla").conclusion == "success"


def open_as(scene, login, identity=None, **edit):
    scene.pull = scene.act(scene.world.branches.open_pull, login, Edit({login: "1"}, identity=identity, **edit), "Fix")


def test_a_signature_belongs_to_the_account_and_not_to_its_name(make_scene, database_url):
    scene = make_scene(configured(cla={"url": URL, "version": "2026-01"}), database_url=database_url)
    scene.open()
    comment = scene.comment("zed", "/sign-cla 2026-01")
    scene.comment("zed", "/sign-cla 2026-01")

    ((url, signer),) = scene.store.signers.of("playground")
    assert (url, signer.version, signer.account_id) == (URL, "2026-01", scene.who("zed").id)
    assert signer.signed_at == comment.created_at
    assert is_covered(scene)

    scene.hub.delete_account(scene.who("zed"))
    scene.wait(minutes=6)
    scene.open("zed")
    assert not is_covered(scene)


def test_a_signature_whose_webhook_is_lost_counts(make_scene):
    scene = make_scene(configured(cla={"url": URL}))
    scene.open()
    with scene.hub.hooks.held():
        scene.comment("zed", "/sign-cla 1")
    scene.wait(minutes=6)

    assert is_covered(scene)
    assert scene.store.signers.of("playground")[0][1].account_id == scene.who("zed").id


def test_the_opener_must_sign_too_and_imported_signers_wake_pull_requests(make_scene):
    scene = make_scene(configured(cla={"url": URL}))
    open_as(scene, "zed", "Old Hand <old@hand.example>")
    scene.store.signers.add("playground", URL, [Signer("1", address="old@hand.example")])
    scene.store.signers.add("another-owner", URL, [Signer("1", login="zed")])
    scene.store.signers.add("playground", f"{URL}-other", [Signer("1", login="zed")])
    scene.settle()
    assert scene.check("pacegate/cla").output["title"] == "Not covered by the CLA: zed"

    scene.store.signers.add("playground", URL, [Signer("1", login="zed")])
    scene.settle()
    assert is_covered(scene)


def test_companies_are_covered_by_organisation_or_by_a_verified_address(make_scene):
    cla = {"url": URL, "organizations": ["Acme", "playground"], "domains": "acme.example"}
    scene = make_scene(configured(cla=cla), members=["mo"], addresses={"pat": ["pat@acme.example"]})
    for login in ("sal", "una", "val"):
        scene.hub.addresses[f"{login}@acme.example"] = scene.who(login)
    scene.hub.unverified_addresses.add("una@acme.example")

    found = {}
    for login, identity, is_signed in (
        ("mo", None, False),
        ("pat", None, False),
        ("sal", "Sal <sal@acme.example>", True),
        ("una", "Una <una@acme.example>", True),
        ("val", "Val <val@acme.example>", False),
        ("zed", "Sal <sal@acme.example>", True),
    ):
        open_as(scene, login, identity, is_signed=is_signed)
        found[login] = is_covered(scene)
    assert found == {"mo": True, "pat": True, "sal": True, "una": False, "val": False, "zed": False}

    scene.hub.public_members.add(("acme", "zed"))
    scene.comment("zed", "/check-cla")
    assert is_covered(scene)
    assert scene.said("everyone is covered")


def test_the_rerun_button_asks_github_again(make_scene):
    scene = make_scene(configured(cla={"url": URL}))
    open_as(scene, "zed", "Zed <zed@home.example>")
    scene.comment("zed", "/sign-cla 1")
    assert not is_covered(scene)

    scene.hub.addresses["zed@home.example"] = scene.who("zed")
    scene.press_rerun("bo", "pacegate/cla")
    assert is_covered(scene)


def test_nothing_merges_unsigned_and_required_checks_of_ours_are_no_obstacle(make_scene):
    protection = [Rules(checks={"pacegate/cla": "pacegate", "pacegate/dco": "pacegate"})]
    scene = make_scene(configured(cla={"url": URL}, dco=True, merge={}), protection=protection)
    open_as(scene, "zed", message="Fix\n\nSigned-off-by: zed <zed@example.test>")
    scene.comment("ana", "/lgtm\n/approve")
    assert (scene.pull.issue.state, scene.status) == ("open", ("failure", "Needs the CLA (zed)."))

    scene.comment("zed", "/sign-cla 1")
    assert scene.pull.issue.state == "merged"


def test_a_flood_of_co_authors_costs_one_request_and_mentions_nobody(make_scene):
    scene = make_scene(configured(cla={"url": URL}))
    trailers = "".join(f"\nCo-authored-by: @ana [x](y) <p{number}@example.com>" for number in range(500))
    requests = scene.requests_during(lambda: open_as(scene, "zed", message=f"Fix\n{trailers}"))

    assert sum(each.path == "/graphql" and each.sent["operationName"] == "Attribution" for each in requests) == 1
    (checklist,) = scene.said("Checklist.")
    assert checklist.count("@ana") == checklist.count("`@ana [x](y) <p") == 19
    assert scene.status[1].startswith("Needs the CLA (zed and 500 more)")


def test_another_sites_noreply_address_is_not_the_github_account_of_that_name(make_scene):
    scene = make_scene(configured(cla={"url": URL}))
    scene.store.signers.add("playground", URL, [Signer("1", login="zed"), Signer("1", login="bo")])
    open_as(scene, "zed", message="Fix\n\nCo-authored-by: Bo <bo@users.noreply.huggingface.co>")

    assert scene.check("pacegate/cla").output["title"] == "Not covered by the CLA: Bo <bo@users.noreply.huggingface.co>"


def test_signers_are_found_among_more_names_than_a_query_can_have(make_scene):
    signers, signer = make_scene().store.signers, Signer("1", address="259999@example.com")
    signers.add("playground", URL, [signer])

    assert signers.among("playground", URL, [], [f"{number}@example.com" for number in range(260_000)]) == [signer]
