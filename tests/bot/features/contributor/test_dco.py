"""The commands that the bot offers are run exactly as written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_bot.features.contributor.trailers import SIGNED_OFF, Named, people_in
from tests.support.scene import configured

long = pytest.mark.long


def commits(count, options=""):
    return f'for n in $(seq {count}); do git commit -q --allow-empty {options} -m "Step $n"; done; git push -q'


def dco_check(scene):
    run = scene.check("pacegate/dco")
    return run.conclusion, run.output["title"]


@pytest.fixture
def scene(make_scene):
    scene = make_scene(configured(dco=True, checklist={"no_fixups": True, "no_merge_commits": True}))
    scene.open()
    return scene


@long
def test_amending_repairs_the_head(scene, clone_of):
    assert dco_check(scene) == ("failure", "No valid sign-off on 1 commit")
    clone_of(scene).follow_advice("--amend")

    assert dco_check(scene) == ("success", "Every commit is signed off")
    assert "sign-off" not in scene.status[1]


@long
def test_commits_past_githubs_250_are_checked(scene, clone_of):
    clone = clone_of(scene)
    clone.follow_advice("--amend")
    clone.run(commits(260, "--signoff"))
    clone.run(commits(1))
    clone.push_with(commits(1, "--signoff"))
    assert dco_check(scene) == ("failure", "No valid sign-off on 1 commit")

    clone.follow_advice("git rebase --signoff")
    assert dco_check(scene)[0] == "success"


@long
@pytest.mark.parametrize("advice", ["git rebase --signoff", "hereby"])
def test_the_repair_works_past_a_merge_and_leaves_the_bases_commits_alone(scene, clone_of, advice):
    landed = scene.land({"README.md": "hi"})
    scene.act(scene.world.branches.merge_base, "zed", scene.pull.issue)
    scene.push({"src/y.py": "y"})
    assert dco_check(scene)[1] == "No valid sign-off on 2 commits"
    clone = clone_of(scene)
    clone.follow_advice(advice)

    assert dco_check(scene)[0] == "success"
    assert clone.run(f"git merge-base HEAD {landed}") == landed


def test_a_remediation_needs_no_force_push_whatever_the_name(scene, clone_of):
    clone = clone_of(scene)
    clone.become("Zoë O'Hara $(touch oops) `x`", "7+zed@users.noreply.github.com")
    clone.push_with("git commit -q --allow-empty -m Edit -m 'Signed-off-by: Zoë <zoe@work.example>'; git push -q")
    before = scene.head
    clone.become("Zoë", "zoe@work.example")
    clone.follow_advice("I, Zoë")
    assert dco_check(scene)[1] == "No valid sign-off on 1 commit"  # the first, which has another author
    clone.follow_advice("I, zed")

    assert dco_check(scene)[0] == "success"
    assert clone.run(f"git merge-base HEAD {before}") == before
    assert not (clone.folder / "oops").exists()


@long
@pytest.mark.parametrize(
    ("dco", "opening", "conclusion"),
    [
        (True, "I, zed <zed@example.test>", "failure"),
        (True, "I, Bo <bo@example.test>", "failure"),
        (True, "On behalf of zed <zed@example.test>, I, Bo <bo@example.test>", "failure"),
        ({"on_behalf": True}, "On behalf of zed <zed@example.test>, I, Bo <bo@example.test>", "success"),
    ],
)
def test_someone_else_signs_off_only_where_the_config_lets_them(make_scene, clone_of, dco, opening, conclusion):
    scene = make_scene(configured(dco=dco))
    scene.open()
    clone = clone_of(scene)
    clone.become("Bo", "bo@example.test")
    statement = f"{opening}, hereby add my Signed-off-by to this commit: {scene.head}"
    clone.push_with(f"git commit -q --allow-empty --signoff -m Remedy -m '{statement}'; git push -q")

    assert dco_check(scene)[0] == conclusion


@long
def test_two_addresses_of_one_account_are_one_person(make_scene, clone_of):
    scene = make_scene(configured(dco=True), addresses={"zed": ["zed@work.example"]})
    scene.open()
    clone = clone_of(scene)
    clone.become("zed", "zed@work.example")
    sign_off = f"Signed-off-by: zed <{scene.who('zed').id}+old-name@users.noreply.github.com>"
    clone.push_with(f"git commit -q --amend --reset-author -m Fix -m '{sign_off}'; git push -qf")

    assert dco_check(scene)[0] == "success"


@long
def test_the_commands_for_fixups_and_merges_work(scene, clone_of):
    scene.land({"README.md": "hi"})
    scene.act(scene.world.branches.merge_base, "zed", scene.pull.issue)
    clone = clone_of(scene)
    upstream = scene.hub.bares["playground/project"].directory
    clone.run(f"git config url.{upstream}.insteadOf {scene.hub.url}/playground/project.git")
    assert "no merge commits" in scene.status[1]
    clone.follow_advice("git rebase FETCH_HEAD")
    clone.push_with("echo 2 > src/x.py; git commit -qa --fixup HEAD; git push -q")
    assert "its fixups squashed" in scene.status[1]
    clone.follow_advice("--autosquash")

    assert scene.status[1] == "Needs a sign-off on 1 commit, /lgtm, /approve."


@given(
    st.text(), st.text(st.characters(exclude_characters="<>\n"), min_size=1), st.emails(), st.sampled_from(["", "\r"])
)
def test_a_trailer_is_found_after_any_text(text, name, address, ending):
    found = people_in(f"{text}\nsigned-OFF-by: {name} <{address}>{ending}\n", SIGNED_OFF)

    assert found[-1] == Named(name.strip(), address.lower())
