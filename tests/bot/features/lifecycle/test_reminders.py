"""Reminders and staleness over months, and during GitHub outages."""

import json
import random
import re
from collections import Counter
from datetime import timedelta

import pytest

from pacegate.playground.harness import open_harness
from pacegate.playground.rehearsal import Rehearsal, setup_of
from pacegate.playground.script import Script
from tests.support.scene import configured

pytestmark = pytest.mark.long

AREAS = {"core": ("ana", "bo"), "docs": ("cy", "di")}  # the approver and the reviewer
# What happens after a pull request is opened, whom it then waits on, and what they should be told.
STORIES = {
    "unreviewed": ([], {"reviewer", "approver"}, "review it"),
    "changes requested": ([("reviewer", {"review": "request_changes"})], {"author"}, "make or discuss"),
    "changes made": (
        [("reviewer", {"review": "request_changes"}), ("author", {"push": {"files": {"{path}": "2"}}})],
        {"reviewer", "approver"},
        "review it again",
    ),
    "open thread": ([("reviewer", {"inline": "Why?"})], {"author"}, "answer the thread"),
    "answered": (
        [("reviewer", {"inline": "Why?"}), ("author", {"comment": "Speed."})],
        {"reviewer", "approver"},
        "review it",
    ),
    "conflict": ([("reviewer", {"land": {"files": {"{path}": "other"}}})], {"author"}, "rebase it"),
    "failing": ([(None, {"status": {"ci": "failure"}})], {"author"}, "fix `ci`"),
    "unapproved": ([("reviewer", {"comment": "/lgtm"})], {"approver"}, "`/approve`"),
    "held": (
        [("reviewer", {"comment": "/lgtm\n/hold"}), ("approver", {"comment": "/approve"})],
        {"reviewer"},
        "/unhold",
    ),
    "ready": ([("reviewer", {"comment": "/lgtm"}), ("approver", {"comment": "/approve"})], {"approver"}, "merge it"),
}


def half_a_year():
    plan, steps, dice = [], [], random.Random(7)
    for number, story in enumerate(dice.sample(list(STORIES) * 5, 50), start=1):
        area = dice.choice(list(AREAS))
        roles, path = (
            dict(zip(("approver", "reviewer"), AREAS[area], strict=True), author=f"new{number}"),
            f"{area}/{number}",
        )
        plan.append((story, roles))
        steps.append({"who": roles["author"], "open": {"title": story, "files": {path: "1"}}})
        for role, step in STORIES[story][0]:
            steps.append(json.loads(json.dumps(step).replace("{path}", path)) | ({"who": roles[role]} if role else {}))
        steps += [{"wait": "15d"}] * (number % 10 == 0)
    people = {login: "write" for pair in AREAS.values() for login in pair} | {
        each["author"]: "none" for _, each in plan
    }
    files = {f"{area}/OWNERS": f"approvers: [{one}]\nreviewers: [{other}]" for area, (one, other) in AREAS.items()}
    sections = {"turn_labels": True, "reminders": {"per_day": 5}, "stale": True, "review_requests": {"count": 1}}
    files |= configured(**sections, labels={"needs_rebase": True})
    return plan, Script.model_validate({"people": people, "files": files, "steps": [*steps, *[{"wait": "36d"}] * 3]})


def test_six_months_of_fifty_pull_requests(tmp_path, logged, no_disk_waits, record_property):
    plan, script = half_a_year()
    with open_harness(setup_of(script, {}), tmp_path) as harness:
        start = harness.clock.now
        assert [each.refusal for each in Rehearsal(harness).play(script) if each.refusal] == []
    assert harness.clock.now - start > timedelta(days=183)

    all_reminders = []
    for (story, roles), pull in zip(plan, harness.world.repository.issues.values(), strict=True):
        _, whose_turn, request = STORIES[story]
        reminders = [each for each in pull.comments if "`/snooze 2w`" in each.body]
        all_reminders += reminders
        assert len(reminders) == 3, story
        for each in reminders:
            assert set(re.findall(r"@(\w+)", each.body)) == {roles[role] for role in whose_turn}, story
            assert request in each.body, story
        first, second, third = (each.created_at for each in reminders)
        assert first - pull.created_at >= timedelta(days=7)
        assert second - first >= timedelta(days=14)
        assert third - second >= timedelta(days=28)
        assert pull.is_open == (whose_turn != {"author"}), story
        assert any("stale" in each.body for each in pull.comments) != pull.is_open, story
        assert sum(label.name.startswith("pr-") for label in pull.labels) == 1
    assert max(Counter(each.created_at.date() for each in all_reminders).values()) == 5
    record_property("closed", sum(not each.is_open for each in harness.world.repository.issues.values()))


def skip_ahead(scene, **span):
    scene.harness.clock.now += timedelta(**span)
    scene.settle()


def all_said(scene, words):
    return sum(words in text.body for each in scene.world.repository.issues.values() for text in each.comments)


def test_switching_reminders_on_floods_nobody(make_scene, database_url):
    scene = make_scene(database_url=database_url)
    for _ in range(7):
        scene.open()
    skip_ahead(scene, days=90)
    scene.land(configured(reminders={"per_day": 3}))
    counts = []
    for hours in (1, 12, 13, 25):
        skip_ahead(scene, hours=hours)
        counts.append(all_said(scene, "/snooze"))

    assert counts == [3, 3, 6, 7]


def test_issues_that_nobody_has_touched_for_years_are_found(make_scene):
    scene = make_scene()
    with scene.hub.hooks.held():
        for title in ("Asked", "Exempt", "Planned"):
            issue = scene.open_issue("zed", title)
            issue.comment(scene.who("ana"), "Please attach the log.")
            issue.add_label(scene.who("ana"), "pinned" if title == "Exempt" else "bug")
        issue.assign(scene.who("ana"), "ana")
    skip_ahead(scene, days=700)
    skip_ahead(scene, days=1)
    scene.land(configured(stale={"exempt_labels": "pinned"}))
    for days in (1, 8):
        skip_ahead(scene, days=days)

    found = [(each.state, each.state_reason) for each in scene.world.repository.issues.values()]
    assert found == [("closed", "not_planned"), ("open", None), ("open", None)]


def test_a_closing_that_github_delayed_is_dropped_when_the_author_returns(make_scene):
    scene = make_scene(configured(stale=True))
    scene.open(title="WIP: Fix")
    skip_ahead(scene, days=61)
    scene.fail(r"POST .*/comments", status=502)
    skip_ahead(scene, days=8)
    assert not scene.said("closing it")
    scene.comment("zed", "Back next week!")
    scene.wait(minutes=20)

    assert (scene.pull.issue.state, scene.labels) == ("open", {"do-not-merge/work-in-progress"})
    assert not scene.said("closing it")


def test_the_grace_runs_from_when_the_warning_was_really_posted(make_scene):
    scene = make_scene(configured(stale=True))
    scene.open(title="WIP: Fix")
    scene.fail(r"POST .*/comments", status=502)
    skip_ahead(scene, days=61)
    skip_ahead(scene, days=30)
    skip_ahead(scene, days=6)
    assert (scene.pull.issue.state, len(scene.said("stale"))) == ("open", 1)

    skip_ahead(scene, days=2)
    assert scene.pull.issue.state == "closed"


def test_the_clock_starts_when_the_phase_changes_however_old_the_pull_request(make_scene):
    scene = make_scene(configured(stale=True, labels={"needs_rebase": True}))
    scene.open()
    skip_ahead(scene, days=300)
    scene.land({"src/x.py": "x = 2"})
    skip_ahead(scene, days=59)
    assert scene.labels == {"needs-rebase"}

    skip_ahead(scene, days=2)
    assert "please rebase it onto `main`" in scene.said("stale")[0]


def test_a_job_that_is_broken_on_the_base_too_does_not_wait_on_the_author(make_scene):
    failing = (
        "echo '<testsuite><testcase name=\"t\"><failure/></testcase></testsuite>' > r.xml; exit 1 # --junitxml=r.xml"
    )
    scene = make_scene(configured(jobs={"unit": {"run": failing}}, turn_labels=True), run_jobs=True)
    scene.open("bo")

    assert scene.said("Already broken")
    assert scene.labels == {"pr-awaiting-review"}


def test_shadow_mode_says_nothing_and_saves_up_no_flood(make_scene):
    scene = make_scene(configured(mode="shadow", reminders={"per_day": 1}))
    for _ in range(3):
        scene.open()
    for _ in range(4):
        skip_ahead(scene, days=8)
    assert all_said(scene, "") == 0

    scene.land(configured(reminders={"per_day": 1}))
    skip_ahead(scene, hours=1)
    assert all_said(scene, "/snooze") == 1


def test_an_issue_goes_stale_only_if_its_author_was_asked_and_has_not_answered(make_scene):
    scene = make_scene(configured(stale=True))
    conversations = {
        ("Which version?",): True,
        ("Please attach the log, and let me know.",): True,
        ("Where is CUDA?", "/usr/local/cuda-12"): False,
        ("See https://example.com/runs?id=7",): False,
        ("A leak in the allocator? I'll look.",): False,
        ("Reproduced. Please bear with us.",): False,
        ("Would anyone like to take this?",): False,
    }
    for conversation in conversations:
        issue = scene.open_issue("zed", "Crash")
        for login, words in zip(("ana", "zed"), conversation, strict=False):
            scene.tick()
            issue.comment(scene.who(login), words)
    for days in (0, 61):
        skip_ahead(scene, days=days)

    warned = [any("stale" in text.body for text in each.comments) for each in scene.world.repository.issues.values()]
    assert dict(zip(conversations, warned, strict=True)) == conversations


def test_an_issue_that_is_answered_by_editing_its_description_is_not_stale(make_scene):
    scene = make_scene(configured(stale=True))
    scene.pull = scene.open_issue("zed", "Crash")
    scene.comment("ana", "Which version?")
    scene.act(scene.pull.edit, "zed", scene.pull.issue, "Version 2")
    skip_ahead(scene, days=100)

    assert scene.said() == []


def test_a_conflict_waits_on_the_author_without_the_label_for_it(make_scene):
    scene = make_scene(configured(turn_labels=True))
    scene.open()
    scene.land({"src/x.py": "x = 2"})

    assert scene.labels == {"pr-awaiting-response"}
