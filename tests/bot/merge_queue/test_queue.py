"""Pull requests on their way through the merge queue, with the test playing the runners."""

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Race
from pacegate.playground.github.state import Rules
from pacegate.playground.rehearsal import status_on
from pacegate_runner.protocol import Comparison, Finding, JobResult, MetricResult
from tests.bot.merge_queue.steps import enqueue_all, freezes, git, merged, report, sizes, status_text
from tests.support.scene import configured


@pytest.mark.long
def test_a_batch_is_built_once_and_each_status_shows_its_position(project, database_url):
    scene, builders = project(batch=3, priority_labels="urgent", setup={"database_url": database_url})
    pulls = enqueue_all(scene, builders, *"abcde")
    scene.act(pulls[4].add_label, "root", "urgent")
    assert [status_text(pull).removeprefix("In the merge queue: ") for pull in pulls[2:]] == [
        *("being tested with #2 and #3 on main.", "5th.", "1st.")
    ]
    assert [(job.spec.name, job.source.number) for job in builders.run()] == [
        *(("unit", None), ("e2e", None), ("unit", 6), ("e2e", 6), ("unit", 5), ("e2e", 5))
    ]
    assert git(scene, "log", "--first-parent", "--format=%s", "-5", "main").split("\n")[::-1] == [
        f"A change (#{number})" for number in (2, 3, 4, 6, 5)
    ]
    assert freezes(scene) == []


def test_a_failing_batch_is_bisected_and_the_culprit_leaves_with_a_report(project):
    scene, builders = project({"e2e": {"run": "make", "level": "L2"}}, batch=8)
    pulls = enqueue_all(scene, builders, "a", "b", "bad", "d", "e")
    assert sizes(builders.run()) == [5, 2, 1, 1, 2]
    assert merged(pulls) == [True, True, False, True, True]
    assert status_text(pulls[2]) == "Needs e2e (failed)."
    assert sum("**e2e failed:** it is broken" in text.body for text in pulls[2].issue.comments) == 2


@pytest.mark.long
def test_two_that_each_pass_and_fail_together_do_not_jam_it(project):
    scene, builders = project(
        {"unit": {"run": "make", "needs": "old"}, "old": {"run": "make", "branches": "v1"}}, batch=8
    )
    builders.judge = lambda job, files: JobResult(
        problem="no old name" if {"renames", "calls"} <= files.keys() else None
    )
    pulls = enqueue_all(scene, builders, "renames", "calls", "other")
    assert sizes(builders.run()) == [3, 1, 1, 1]
    assert merged(pulls) == [True, False, True]


@pytest.mark.long
def test_a_batch_has_one_tolerance_so_small_slowdowns_land_after_a_split(project):
    scene, builders = project({"net": {"benchmark": "bench", "level": "L2"}}, batch=8)

    def measure(job, files):
        added = files.keys() - dict(builders.files_at(job.source.base_sha)).keys()
        loss = sum(float(name[1:]) for name in added) / 100
        finding = Finding.FAIL if loss > job.spec.benchmark.other_metrics.tolerance else Finding.PASS
        found = Comparison(finding=finding, base=1, change=-loss, low=-loss, high=-loss, tolerance=0.02)
        return JobResult(
            metrics=[MetricResult(name="rate", unit="/s", better="higher", head=1 - loss, comparison=found)]
        )

    builders.judge = measure
    pulls = enqueue_all(scene, builders, "a1.5", "b1.5", "c9")
    builders.run()
    assert merged(pulls) == [True, True, False]

    # Its failure follows the patch, so a rebase does not let it slip into a batch.
    others = enqueue_all(scene, builders, "d0", "e0")
    scene.act(scene.world.branches.rebase, "ana", pulls[2].issue)
    jobs = builders.run()
    assert (sizes(jobs), jobs[1].spec.benchmark.evidence.failed) == ([2, 1], ("rate",))
    scene.act(pulls[2].comment, "ana", "/accept-perf it is worth it")
    assert merged([*others, pulls[2]]) == [True] * 3


@pytest.mark.parametrize(("retest", "again"), [(True, ["unit"]), (False, [])])
def test_results_are_reused_where_the_base_changed_nothing_for_the_job_or_by_choice(project, retest, again):
    """Without reuse, a long job would start again whenever something else merged."""
    scene, builders = project({"unit": {"run": "make", "skip_if_only_changed": "docs/**"}}, retest=retest)
    for landed, expected in (("docs/x", []), ("code", again)):
        scene.open("ana", {f"{landed}-too".replace("/", ""): ""}, body="/hold")
        builders.run()
        scene.land({landed: ""})
        scene.comment("ana", "/unhold")
        assert [job.spec.name for job in builders.run()] == expected
        assert scene.pull.issue.is_merged


def test_a_refused_or_conflicting_pull_request_leaves_the_queue_and_the_rest_merge(project):
    scene, builders = project({}, method="squash")
    scene.fail("PUT .*/pulls/2/merge", status=405, body={"message": "All comments must be resolved."}, times=3)
    pulls = enqueue_all(scene, builders, "a", {"same": "one"}, {"same": "two"}, "d")
    scene.wait(minutes=25)
    assert merged(pulls) == [False, True, False, True]
    assert status_text(pulls[0]) == "Needs /requeue (GitHub refused: All comments must be resolved)."
    assert status_text(pulls[2]) == "Needs a rebase."
    assert sum(each.path.endswith("/2/merge") for each in scene.world.exchanges) == 3

    scene.act(pulls[0].comment, "zed", "/requeue")
    assert not pulls[0].issue.is_merged
    scene.act(pulls[0].comment, "ana", "/requeue")
    assert pulls[0].issue.is_merged


@pytest.mark.parametrize("what", ["hold", *(pytest.param(each, marks=pytest.mark.long) for each in ("role", "push"))])
def test_a_change_whose_webhook_was_lost_is_found_just_before_merging(project, what):
    scene, builders = project()
    pulls = enqueue_all(scene, builders, "a", "b")
    with scene.hub.hooks.held():
        if what == "hold":
            scene.act(pulls[1].comment, "bo", "/hold", settle=False)
        elif what == "role":
            scene.hub.set_role(scene.who("root"), scene.world.repository, scene.who("ana"), "none")
        else:
            scene.push({"bad": ""}, settle=False)
    builders.run()
    assert (merged(pulls), freezes(scene)) == ([what != "role", False], [])


@pytest.mark.parametrize(
    ("race", "cause"),
    [("base", "the merge gave a different tree"), pytest.param("hold", "was no longer ready", marks=pytest.mark.long)],
)
def test_an_untested_tree_freezes_the_branch_until_its_issue_is_closed(project, race, cause):
    scene, builders = project(batch=8)
    pulls = enqueue_all(scene, builders, "a", "b", "c")
    actions = {
        "base": lambda: scene.world.branches.land(scene.who("root"), Edit({"direct": ""})),
        "hold": lambda: pulls[1].comment(scene.who("bo"), "/hold"),
    }
    scene.hub.faults.races.append(Race("PUT .*/merge", actions[race]))
    scene.fail("POST .*/issues$", after_acting=True)
    builders.run()
    scene.wait(minutes=10)

    (issue,) = freezes(scene)
    assert cause in issue.body
    assert merged(pulls) == [True, False, False]
    assert status_text(pulls[2]) == f"In the merge queue: main is frozen by #{issue.number}."
    scene.act(Conversation(scene.hub, scene.world.repository, issue).set_open, "root", False)
    builders.run()
    assert merged(pulls) == [True, race == "base", True]


@pytest.mark.long
@pytest.mark.long
@pytest.mark.parametrize("adds_a_job", [True, False])
def test_with_no_job_to_pass_a_racing_push_freezes_the_branch_only_if_it_adds_one(project, adds_a_job):
    scene, _ = project(jobs={})
    files = configured(jobs={"lint": {"run": "make"}}, merge={}) if adds_a_job else {"direct": ""}
    scene.hub.faults.races.append(
        Race("PUT .*/merge", lambda: scene.world.branches.land(scene.who("root"), Edit(files)))
    )
    scene.open("ana")
    scene.wait(minutes=10)

    assert (scene.pull.issue.is_merged, len(freezes(scene))) == (True, adds_a_job)


def test_with_fast_forward_a_racing_push_lands_nothing_untested(project):
    scene, builders = project(fast_forward=True)
    pulls = enqueue_all(scene, builders, "a", "b")
    race = Race("POST .*/git-receive-pack", lambda: scene.world.branches.land(scene.who("root"), Edit({"direct": ""})))
    scene.hub.faults.races.append(race)
    assert sizes(builders.run()) == [2, 2]
    assert (merged(pulls), freezes(scene)) == ([True, True], [])
    assert ("e2e", builders.files_at(scene.world.repository.branches["main"])) in builders.passed


@pytest.mark.long
def test_a_lost_response_causes_no_second_merge(project):
    scene, builders = project(method="rebase")
    pulls = enqueue_all(scene, builders, "a", "b")
    scene.fail("PUT .*/merge", after_acting=True)
    builders.run()
    scene.wait(seconds=5)
    assert (merged(pulls), freezes(scene)) == ([True, True], [])
    assert sum(each.path.endswith("/merge") for each in scene.world.exchanges) == 2


def test_a_squash_uses_the_template_and_keeps_sign_offs_and_co_authors(project):
    template = {"body": "{body}\n\nReviewed-by: {reviewers}", "method_labels": {"squash": "squash"}}
    scene, _ = project({}, settings={"lgtm": {"required": 1}}, **template)
    signed = "wip\n\nSigned-off-by: Ana <ana@example.org>\nco-authored-by: Di <di@example.org>"
    scene.open("ana", title="Add {x}", body="Why.\r\n<!-- the template -->")
    for who, message in (("ana", signed), ("cy", signed + "\nSigned-off-by: Cy <cy@example.org>")):
        scene.act(scene.world.branches.push, who, scene.pull.issue, Edit({who: ""}, message=message))
    scene.act(scene.pull.add_label, "root", "squash")
    for who in ("bo", "ana"):  # the author's is for what cy pushed
        scene.comment(who, "/lgtm")

    title, why, trailers = git(scene, "log", "-1", "--format=%B", "main").split("\n\n")
    assert (title, why, len(git(scene, "log", "--format=%H", "main").split())) == ("Add {x} (#1)", "Why.", 2)
    assert [line.partition(" <")[0] for line in trailers.split("\n")] == [
        *("Reviewed-by: bo", "Co-authored-by: ana", "Co-authored-by: cy"),
        *("Signed-off-by: Ana", "Co-authored-by: Di", "Signed-off-by: Cy"),
    ]


def test_labels_add_conditions_that_no_command_can_change(project):
    labels = ["qa", "frozen", "merge-blocker"]
    scene, _ = project({}, require_labels="qa", block_labels="frozen", setup={"labels": labels})
    scene.open("ana", body="/hold")
    scene.act(scene.pull.add_label, "root", "frozen")
    scene.comment("ana", "/label qa\n/remove-label frozen\n/unhold")
    scene.comment("zed", "/label merge-blocker")
    assert scene.status == ("pending", "Needs the label qa, frozen removed.")
    assert "merge-blocker" not in scene.labels

    other = scene.act(
        lambda who: Conversation.open_issue(scene.hub, scene.world.repository, who, "branch:v1", ""), "root"
    )
    scene.act(other.add_label, "root", "merge-blocker")
    scene.act(scene.pull.add_label, "root", "qa")
    scene.act(scene.pull.remove_label, "root", "frozen")
    assert scene.pull.issue.is_merged


@pytest.mark.long
def test_untrusted_pull_requests_are_batched_apart_and_stay_untrusted(project):
    scene, builders = project({"e2e": {"run": "make", "level": "L2"}}, batch=8)
    pulls = enqueue_all(scene, builders, "a", "b")
    for name in "cd":
        pulls.append(scene.open("zed", {name: ""}))
        scene.comment("ana", "/ok-to-test\n/approve")
    jobs = [job for job in builders.run() if job.source.batch]
    assert {(job.source.batch[-1], job.spec.trusted) for job in jobs} == {
        *((pulls[1].issue.head_sha, True), (pulls[3].issue.head_sha, False))
    }
    assert all(merged(pulls))


@pytest.mark.long
def test_a_real_runner_tests_the_very_tree_that_lands(project):
    scene, builders = project({"e2e": {"run": "git rev-parse HEAD^{tree}", "level": "L2"}}, method="squash", batch=8)
    pulls = enqueue_all(scene, builders, "a", "b")
    scene.harness.settle(run_jobs=True)
    assert merged(pulls) == [True, True]
    assert git(scene, "rev-parse", "main^{tree}") in scene.log()


def test_githubs_required_checks_apply_although_the_app_could_bypass_them(project):
    rules = Rules(checks={"lint": None, "pacegate": None}, bypass=["pacegate[bot]"], ruleset=True)
    scene, _ = project({}, settings={"checks": {"ignore": "lint"}}, setup={"protection": [rules]})
    scene.open("ana")
    report(scene, scene.head, "lint", "failure")
    assert (scene.status, scene.pull.issue.is_merged) == (("failure", "Needs lint (failed)."), False)
    report(scene, scene.head, "lint", "success")
    assert scene.pull.issue.is_merged


@pytest.mark.long
def test_external_ci_tests_the_candidate_and_gets_no_code_that_may_not_run(project):
    scene, builders = project({"extra": {"run": "make", "optional": True}}, outside_checks="ci")
    pulls = enqueue_all(scene, builders, "a", "bad")
    scene.open("zed", {"c": ""})
    scene.comment("ana", "/approve")
    for _ in range(3):
        sha = scene.world.repository.branches["pacegate/queue/main"]
        assert "c" not in dict(builders.files_at(sha))
        report(scene, sha, "ci", "failure" if "bad" in dict(builders.files_at(sha)) else "success")

    assert merged(pulls) == [True, False]
    assert status_text(pulls[1]).startswith("Needs /requeue (ci failed on ")
    assert scene.status == ("pending", "Needs /ok-to-test.")


@pytest.mark.long
def test_only_the_next_member_is_green_and_stopping_on_a_tested_tree_freezes_nothing(project):
    scene, builders = project({"unit": {"run": "make"}}, batch=8)
    pulls, states = enqueue_all(scene, builders, "a", "b"), []

    def interrupt():
        states.extend(status_on(pull).state for pull in pulls)
        pulls[1].comment(scene.who("bo"), "/hold")

    scene.hub.faults.races.append(Race("PUT .*/merge", interrupt))
    builders.run()
    assert (states, merged(pulls), freezes(scene)) == (["success", "pending"], [True, False], [])
