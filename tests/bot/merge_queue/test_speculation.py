"""With default settings each tree that lands is tested, several at once, with the test playing the runners."""

import json

import pytest
import requests

from pacegate.playground.github.faults import Race
from pacegate_runner.protocol import Comparison, Finding, JobResult, MetricResult
from tests.bot.merge_queue.steps import enqueue_all, freezes, git, merged, report, sizes, status_text

E2E = {"e2e": {"run": "make", "level": "L2"}}
PERF = {"perf": {"benchmark": "bench", "level": "L2"}}


def claim_all(builders):
    return list(iter(builders.claim, None))


def finish(scene, builders, *jobs):
    for job in jobs:
        builders.finish(job)
    scene.settle()


def added(builders, sha):
    """The files that the tests' pull requests add."""
    return sorted(name for name, _ in builders.files_at(sha) if name != "OWNERS" and not name.startswith("."))


def bases(builders, jobs):
    return ["".join(added(builders, job.source.base_sha)) for job in jobs]


def comments(pull):
    return [text.body for text in pull.issue.comments if "CI MESSAGE" in text.body]


def measure_with(builders):
    """A file named `a+9` makes it 9% slower, and `b-9` as much faster."""

    def measure(job, files):
        new = files.keys() - dict(builders.files_at(job.source.base_sha)).keys()
        loss = sum(float(name[1:]) for name in new) / 100
        finding = Finding.FAIL if loss > 0.02 else Finding.PASS
        found = Comparison(finding=finding, base=1, change=-loss, low=-loss, high=-loss, tolerance=0.02)
        return JobResult(
            metrics=[MetricResult(name="rate", unit="/s", better="higher", head=1 - loss, comparison=found)]
        )

    builders.judge = measure


@pytest.mark.parametrize(
    "method", ["merge", *(pytest.param(each, marks=pytest.mark.long) for each in ("squash", "rebase"))]
)
def test_each_is_built_once_on_top_of_those_ahead_within_the_window(project, method, database_url):
    scene, builders = project(E2E, method=method, window=3, setup={"database_url": database_url})
    pulls = enqueue_all(scene, builders, *"abcd")
    jobs = claim_all(builders)
    assert sorted(bases(builders, jobs)) == ["", "a", "ab"]
    assert [status_text(pull) for pull in pulls[1:]] == [
        "In the merge queue: being tested speculatively, on top of #2.",
        "In the merge queue: being tested speculatively, on top of #3.",
        "In the merge queue: 4th.",
    ]
    assert set(scene.world.repository.branches) == {"main"}  # a push to a branch would start external CI

    finish(scene, builders, *jobs)
    assert merged(pulls) == [True, True, True, False]
    assert len(builders.run()) == 1
    for sha in git(scene, "log", "--first-parent", "--format=%H", "-4", "main").split():
        assert ("e2e", builders.files_at(sha)) in builders.passed
    assert [len(comments(pull)) for pull in pulls] == [2] * 4


def test_a_failure_restarts_those_behind_without_it_and_they_get_no_blame(project):
    scene, builders = project(E2E)
    pulls = enqueue_all(scene, builders, "a", "bad", "c")
    front, *behind = sorted(claim_all(builders), key=lambda job: job.job_id if job.source.batch else 0)
    finish(scene, builders, *behind)
    assert (comments(pulls[1]), comments(pulls[2])) == ([], [])
    (again,) = claim_all(builders)
    assert bases(builders, [again]) == ["a"]

    finish(scene, builders, again, front)
    assert [job.source.number for job in builders.run()] == [3]  # its second try
    assert (merged(pulls), status_text(pulls[1])) == ([True, False, True], "Needs e2e (failed).")
    assert not any("FAILED" in text for text in comments(pulls[2]))


@pytest.mark.long
def test_a_flaky_speculative_failure_is_retried_and_the_order_is_kept(project):
    scene, builders = project(E2E)
    enqueue_all(scene, builders, *"abc")
    for job in claim_all(builders):
        builders.finish(job, JobResult(problem="it is flaky") if bases(builders, [job]) == ["a"] else None)
    scene.settle()
    builders.run()
    tips = git(scene, "log", "--first-parent", "--format=%H", "-3", "main").split()
    assert ["".join(added(builders, sha)) for sha in tips] == ["abc", "ab", "a"]
    assert all(("e2e", builders.files_at(sha)) in builders.passed for sha in tips)


@pytest.mark.long
@pytest.mark.parametrize("when", ["while it is tested", "between two merges"])
def test_one_that_needs_another_does_not_land_when_that_one_is_held(project, when):
    scene, builders = project(E2E)
    builders.judge = lambda job, files: JobResult(problem="no b" if "c" in files and "b" not in files else None)
    pulls = enqueue_all(scene, builders, *"abc")
    if when == "between two merges":
        scene.hub.faults.races.append(Race("PUT .*/merge", lambda: pulls[1].comment(scene.who("bo"), "/hold")))
    else:
        scene.act(pulls[1].comment, "bo", "/hold")
    builders.run()
    assert (merged(pulls), status_text(pulls[2]), freezes(scene)) == ([True, False, False], "Needs e2e (failed).", [])


@pytest.mark.parametrize("fast_forward", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_speed_up_hides_no_slowdown_and_a_significant_one_is_not_retried(project, fast_forward):
    scene, builders = project(PERF, fast_forward=fast_forward)
    measure_with(builders)
    pulls = enqueue_all(scene, builders, "a-9", "b+9")
    assert len(builders.run()) == 2
    assert (merged(pulls), status_text(pulls[1])) == ([True, False], "Needs perf (failed).")

    scene.act(pulls[1].comment, "ana", "/accept-perf it is worth it")
    assert (builders.run(), merged(pulls)) == ([], [True, True])


@pytest.mark.long
def test_an_accepted_slowdown_keeps_its_samples_and_restarts_nobody(project):
    scene, builders = project(PERF)
    measure_with(builders)

    def accept(pulls):
        scene.act(pulls[1].comment, "ana", "/test perf")
        builders.run()
        scene.act(pulls[1].comment, "ana", "/accept-perf it is worth it")

    pulls = enqueue_all(scene, builders, "a+0", "b+9", "c+0", then=accept)
    jobs = builders.run()
    failed = {job.source.head_sha: job.spec.benchmark.evidence.failed for job in jobs}
    assert [failed[pull.issue.head_sha] for pull in pulls] == [(), ("rate",), ()]
    assert (len(jobs), merged(pulls)) == (3, [True] * 3)


@pytest.mark.long
def test_leaving_the_queue_does_not_erase_a_slowdown_found_speculatively(project):
    scene, builders = project(PERF)
    measure_with(builders)
    pulls = enqueue_all(scene, builders, "a+0", "b+9")
    finish(scene, builders, *(job for job in claim_all(builders) if job.source.batch))
    scene.act(pulls[1].comment, "ana", "/hold")
    scene.act(pulls[1].comment, "ana", "/unhold")
    assert status_text(pulls[1]) == "Needs perf (failed)."


@pytest.mark.long
def test_a_benchmark_is_run_again_when_the_tree_is_the_same_but_its_base_is_not(project):
    """The speed-up that hid its slowdown has since landed by itself."""
    scene, builders = project({"perf": {"benchmark": "bench"}})
    measure_with(builders)
    scene.open("ana", {"a-9": "", "b+9": ""}, body="/hold")
    builders.run()
    scene.land({"a-9": ""})
    scene.comment("ana", "/unhold")
    builders.run()
    assert scene.status == ("failure", "Needs perf (failed).")


@pytest.mark.long
def test_fast_forward_batches_where_no_benchmark_runs(project):
    scene, builders = project(E2E, fast_forward=True)
    pulls = enqueue_all(scene, builders, *"abc")
    assert (sizes(builders.run()), merged(pulls)) == ([3], [True] * 3)


@pytest.mark.parametrize("secrets", [[], pytest.param(["TOKEN"], marks=pytest.mark.long)])
def test_untrusted_code_gets_no_trust_and_fills_no_cache_through_one_behind_it(project, secrets):
    scene, builders = project({"e2e": {"run": "make", "level": "L2", "cache": "build", "secrets": secrets}})
    stranger = scene.open("zed", {"z": ""})
    scene.comment("ana", "/ok-to-test\n/approve")
    insider = scene.open("ana", {"a": ""})
    jobs = claim_all(builders)
    assert [(job.spec.trusted, job.spec.cache) for job in jobs] == [(False, ("build",)), (False, ())][
        : 2 - len(secrets)
    ]

    assert [job.spec.read_only_cache for job in jobs[1:]] == ([] if secrets else [("build",)])

    finish(scene, builders, *jobs)
    assert merged([stranger, insider]) == [True, not secrets]
    assert not secrets or "TOKEN" in "".join(scene.said("No runner"))  # at the front, it is run with its secret


@pytest.mark.long
def test_those_behind_an_edit_of_the_config_wait_and_are_judged_by_it(project):
    scene, builders = project(E2E)
    config = {"jobs": E2E | {"new": {"run": "make", "level": "L2"}}, "merge": {}, "lgtm": {"required": 0}}
    pulls = enqueue_all(scene, builders, "a", {".github/pacegate.yaml": json.dumps(config)}, "c")
    assert [(job.source.number, job.spec.name) for job in builders.run()] == [
        *((2, "e2e"), (3, "e2e"), (4, "e2e"), (4, "new"))
    ]
    assert all(merged(pulls))


@pytest.mark.long
def test_an_override_counts_for_its_own_pull_request_only(project):
    scene, builders = project(E2E | {"gpu": {"run": "make", "level": "L2"}})
    pulls = enqueue_all(
        scene, builders, *"abc", then=lambda all: scene.act(all[1].comment, "root", "/override gpu why")
    )
    ran = {job.source.head_sha for job in builders.run() if job.spec.name == "gpu"}
    assert ([pull.issue.head_sha in ran for pull in pulls], merged(pulls)) == ([True, False, True], [True] * 3)


@pytest.mark.long
def test_one_that_conflicts_with_one_ahead_is_left_out_of_the_trees_behind(project):
    scene, builders = project(E2E)
    pulls = enqueue_all(scene, builders, {"a": "one"}, {"a": "two"}, "c")
    assert sorted(bases(builders, builders.run())) == ["", "a"]
    scene.wait(minutes=6)
    assert (merged(pulls), status_text(pulls[1])) == ([True, False, True], "Needs a rebase.")


@pytest.mark.long
def test_speculative_jobs_together_get_one_persons_share_of_the_runners(project):
    scene, builders = project(E2E | {"unit": {"run": "make", "run_if_changed": "src/"}})
    enqueue_all(scene, builders, *"abcde")
    assert {bool(builders.claim().source.batch) for _ in range(2)} == {False, True}
    other = scene.open("bo")
    assert builders.claim().source.number == other.issue.number


@pytest.mark.long
def test_where_github_refuses_the_push_each_is_built_at_the_front(project):
    scene, builders = project(E2E)
    scene.fail("POST .*/git-receive-pack", status=403, times=100)
    pulls = enqueue_all(scene, builders, *"abc")
    assert ([job.source.number for job in builders.run()], merged(pulls)) == ([2, 3, 4], [True] * 3)


@pytest.mark.long
def test_external_ci_tests_those_behind_too(project):
    scene, builders = project({}, outside_checks="ci")
    pulls = enqueue_all(scene, builders, *"abc")
    offered = {name: sha for name, sha in scene.world.repository.branches.items() if name.startswith("pacegate/")}
    assert {name: "".join(added(builders, sha)) for name, sha in offered.items()} == {
        "pacegate/queue/main": "a",
        "pacegate/queue/main-ahead-1": "ab",
        "pacegate/queue/main-ahead-2": "abc",
    }
    for name in sorted(offered, reverse=True):
        report(scene, offered[name], "ci", "failure" if name.endswith("2") else "success")
    assert merged(pulls) == [True, True, False]


@pytest.mark.long
def test_a_real_runner_builds_outputs_on_a_base_that_has_not_landed(project):
    make = {"run": "ls > listing", "outputs": "listing", "level": "L2"}
    scene, builders = project({"make": make, "e2e": {"run": "cat listing", "needs": "make", "level": "L2"}})
    pulls = enqueue_all(scene, builders, *"ab")
    scene.harness.settle(run_jobs=True)
    assert merged(pulls) == [True, True]
    assert sum("\na\nb\n" in scene.log(job) for job in range(1, 5)) == 1
    assert scene.log(5) == ""


@pytest.mark.long
def test_the_pages_show_a_speculative_build_for_what_it_is(project):
    scene, builders = project(E2E)
    enqueue_all(scene, builders, *"ab")

    def get(path):
        return requests.get(scene.harness.url + path)

    (queue,) = get("/api/v1/repos/playground/project").json()["queues"]
    front, behind = queue["line"]
    assert (queue["build"], front["build"]) == (None, None)
    assert behind["standing"].endswith("speculatively, on top of #2.")
    assert f'{behind["build"]["path"]}">Build' in get("/repos/playground/project").text
    assert get(f"/api/v1{behind['build']['path']}").json()["kind"] == "speculative"
    assert "speculative build" in get(behind["build"]["path"]).text
