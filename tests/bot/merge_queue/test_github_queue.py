"""GitHub's own merge queue."""

import copy
import json

import pytest

from pacegate.playground.github.merge_queue import MergeQueue
from pacegate.playground.github.state import Queue
from pacegate_runner.protocol import Comparison, Finding, JobResult, MetricResult

pytestmark = pytest.mark.long

ONE, TWO = {"one": "1"}, {"two": "2"}
_LOSS = Comparison(finding=Finding.FAIL, base=100, change=-0.1, low=-0.11, high=-0.09, tolerance=0.02, pairs=4)
SLOWER = JobResult(metrics=[MetricResult(name="rate", unit="images/s", better="higher", head=90, comparison=_LOSS)])
BY_THE_BOT = {"merge": {"queue": "github"}}


class Queued:
    """A scene whose main branch has a merge queue."""

    def __init__(self, scene, **settings):
        self.scene, self.repository = scene, scene.world.repository
        self.repository.queues["main"] = Queue(**{"required": ("pacegate",), **settings})
        self.github = MergeQueue(scene.hub, self.repository)

    def ready(self, author, files, *commands):
        pull = self.scene.open(author, files, settle=False)
        self.scene.hub.hooks.deliver_all()  # which tells when its head was first seen
        self.scene.comment("ana", "\n".join(["/lgtm", "/approve", *commands]))
        return pull

    def enqueue(self, *pulls, settle=True):
        for pull in pulls:
            self.scene.act(self.github.enqueue, "bo", pull.issue, settle=False)
        if settle:
            self.scene.settle()

    def advance(self):
        self.scene.tick()
        self.github.advance()
        self.scene.settle()

    def sha(self, pull):
        return self.repository.queue_entry(pull.issue).group_sha

    def checks(self, pull):
        return self.github.results_on(self.sha(pull))

    def status(self, pull):
        status = self.repository.latest_statuses(self.sha(pull))["pacegate"]
        return status.state, status.description

    def said(self, pull, words):
        return [text.body for text in pull.issue.comments if words in text.body]

    @property
    def numbers(self):
        return [entry.pull.number for entry in self.repository.queues["main"].entries]

    @property
    def mutations(self):
        names = (each.sent["operationName"] for each in self.scene.world.exchanges if each.path == "/graphql")
        return [name for name in names if name in ("Enqueue", "Dequeue")]


@pytest.fixture
def queued(make_scene):
    def make(config, *, run_jobs=False, token_of=None, database_url=None, **settings):
        files = {".github/pacegate.yaml": json.dumps(config)}
        scene = make_scene(files, run_jobs=run_jobs, token_of=token_of, database_url=database_url)
        return Queued(scene, **settings)

    return make


def finish_jobs(scene, **results):
    """Plays a runner, and returns the jobs that it got. Those without a result pass."""
    client, offer = scene.remote_runner(f"runner-{len(scene.world.exchanges)}")
    jobs = list(iter(lambda: client.claim(offer), None))
    for job in jobs:
        client.report(job, results.get(job.spec.name, JobResult()))
    scene.settle()
    return jobs


def test_every_required_check_reaches_the_merge_group(queued):
    unit, docs = {"run": "test ! -e one -o ! -e two", "level": "L2"}, {"run": "false", "run_if_changed": "docs/**"}
    queue = queued(
        {"jobs": {"unit": unit, "docs": docs}, "builds": {"levels": {"L2": "before_merge"}}},
        run_jobs=True,
        squashes=True,
    )
    one, two = queue.ready("cy", ONE), queue.ready("cy", TWO)
    assert queue.numbers == []  # without `merge:`, that is for people to do
    queue.enqueue(one, two)

    assert queue.checks(one) == {"pacegate": "success", "pacegate/unit": "success", "pacegate/docs": "neutral"}
    assert queue.checks(two) == {"pacegate": "failure", "pacegate/unit": "failure", "pacegate/docs": "neutral"}
    queue.advance()
    assert (one.issue.state, two.issue.state, queue.numbers) == ("merged", "open", [])
    [report] = queue.said(two, "BUILD FAILED")
    assert "includes what was ahead in the queue: #1" in report
    assert "exited with status 1" in report
    assert not queue.said(one, "merge group")


def test_a_hold_fails_a_group_that_was_green_and_those_behind_it_even_before_it_is_processed(queued):
    queue = queued({}, token_of="root")
    scene, one, two = queue.scene, queue.ready("cy", ONE), queue.ready("cy", TWO)
    queue.enqueue(one, two)
    assert queue.status(two)[0] == "success"

    scene.act(one.comment, "bo", "/hold")
    assert queue.status(one) == queue.status(two) == ("failure", "Needs /unhold (held by bo) for #1.")
    assert len(queue.said(one, "because this pull request needs")) == 1
    with scene.hub.hooks.held():
        scene.act(two.comment, "ana", "/lgtm cancel", settle=False)
    with scene.hub.hooks.held() as events:
        queue.github.advance()
    scene.hub.hooks.waiting.extend(each for each in events if each.name == "merge_group")
    scene.settle()
    states = [each.state for each in queue.repository.statuses[queue.sha(two)]]
    assert (queue.numbers, states, queue.status(two)[1]) == ([2], ["failure"], "Needs /lgtm for #2.")


def test_untrusted_code_stays_untrusted_and_runs_only_at_the_allowed_commit(queued):
    queue = queued({"jobs": {"unit": {"run": "make", "cache": "build"}}}, squashes=True)
    scene, strangers, insiders = queue.scene, queue.ready("zed", ONE, "/ok-to-test"), queue.ready("cy", TWO)
    assert [job.spec.trusted for job in finish_jobs(scene)] == [False, True]
    queue.enqueue(strangers, insiders)
    tip, first, second = queue.repository.branches["main"], queue.sha(strangers), queue.sha(insiders)
    assert {
        (job.source.base_sha, job.source.batch, job.spec.trusted, job.spec.cache) for job in finish_jobs(scene)
    } == {
        (tip, (first,), False, ("build",)),
        (first, (second,), False, ()),  # its base has not landed, and so fills no cache
    }

    scene.pull = strangers
    scene.push({"one": "harmless"})  # the queue has yet to notice, and still has the commit from before
    scene.comment("ana", "/ok-to-test")
    scene.act(queue.github.dequeue, "bo", insiders.issue, settle=False)
    queue.enqueue(insiders)
    assert queue.checks(insiders) == {"pacegate": "failure", "pacegate/unit": "cancelled"}
    assert "a merge group that contains its current commit for #1" in queue.status(insiders)[1]
    assert [job.source.number for job in finish_jobs(scene)] == [1]


def test_lost_and_early_webhooks_are_tolerated_and_a_dropped_group_stops_running(queued):
    queue = queued({"jobs": {"unit": {"run": "make"}}})
    scene, pull = queue.scene, queue.ready("cy", ONE)
    assert len(finish_jobs(scene)) == 1
    with scene.hub.hooks.held():
        queue.enqueue(pull, settle=False)
    scene.wait(minutes=5)
    first = queue.sha(pull)
    assert queue.checks(pull) == {"pacegate": "pending", "pacegate/unit": "pending"}
    scene.wait(minutes=5)
    asked = scene.requests_during(lambda: scene.wait(minutes=5))
    assert [each.sent["operationName"] for each in asked if each.path == "/graphql"] == ["Sweep"]
    with scene.hub.hooks.held():
        scene.act(queue.github.dequeue, "bo", pull.issue, settle=False)
    scene.wait(minutes=5)
    assert queue.github.results_on(first)["pacegate/unit"] == "cancelled"

    scene.hub.faults.stale[queue.repository.id] = copy.deepcopy(queue.repository)
    queue.enqueue(pull)
    assert queue.checks(pull) == {}
    scene.hub.faults.stale.clear()
    scene.wait(seconds=5)
    second = queue.sha(pull)
    assert queue.status(pull)[0] == "pending"
    scene.act(queue.github.dequeue, "bo", pull.issue)
    assert (queue.github.results_on(second)["pacegate/unit"], finish_jobs(scene)) == ("cancelled", [])


def test_an_override_and_an_accepted_slowdown_apply_only_to_their_own_pull_request(queued):
    queue = queued({"jobs": {"net": {"benchmark": "measure"}, "unit": {"run": "make"}}})
    scene, bad = queue.scene, {"net": SLOWER, "unit": JobResult(problem="it broke")}
    excused = scene.open("cy", ONE)
    finish_jobs(scene, **bad)
    scene.comment("ana", "/lgtm\n/accept-perf worth it\n/approve", settle=False)
    scene.comment("root", "/override unit it is known")
    other = queue.ready("cy", TWO)
    finish_jobs(scene)
    queue.enqueue(excused, other)
    finish_jobs(scene, **bad)
    assert queue.checks(excused) == {"pacegate": "success", "pacegate/net": "success", "pacegate/unit": "neutral"}
    assert queue.status(other) == ("failure", "Needs net (failed), unit (failed).")


def test_a_slowdown_that_only_the_queue_sees_also_fails_the_group_behind(queued):
    queue = queued({"jobs": {"net": {"benchmark": "measure", "run_if_changed": "one"}}}, only_last_must_pass=True)
    scene, slow, innocent = queue.scene, queue.ready("cy", ONE), queue.ready("cy", TWO)
    finish_jobs(scene)
    queue.enqueue(slow, innocent)
    assert queue.status(innocent) == ("pending", "Needs net (queued) for #1.")
    assert len(finish_jobs(scene, net=SLOWER)) == 1
    assert queue.status(innocent) == ("failure", "Needs net (failed) for #1.")
    assert "net is 10% slower than `main`" in queue.said(slow, "BUILD FAILED")[0]

    queue.github.advance()
    queue.enqueue(slow)
    [again] = finish_jobs(scene)
    assert (again.spec.benchmark.evidence.failed, again.source.base_sha) == (("rate",), queue.sha(innocent))


def test_the_bot_queues_once_each_time_that_it_becomes_ready_and_reports_refusals(queued):
    never = {"jobs": {"docs": {"run": "make", "run_if_changed": "docs/**"}}}
    queue = queued(never | BY_THE_BOT, required=("pacegate", "pacegate/docs"))
    scene, pull = queue.scene, queue.ready("cy", ONE)
    assert (queue.numbers, queue.status(pull)[0]) == ([1], "success")
    scene.comment("bo", "/hold")
    assert queue.numbers == []
    scene.comment("bo", "/unhold")
    scene.act(queue.github.dequeue, "bo", pull.issue)
    scene.look_again()
    assert (queue.numbers, queue.mutations) == ([], ["Enqueue", "Dequeue", "Enqueue"])

    queue.repository.queues["main"].required = ("pacegate", "cla")
    scene.comment("bo", "/hold")
    scene.comment("bo", "/unhold")
    scene.wait(minutes=40)
    [refusal] = scene.said("GitHub refused")
    assert 'Required status check "cla" is expected' in refusal
    assert queue.mutations[3:] == ["Enqueue"] * 9


def test_one_that_left_githubs_queue_for_a_cause_is_queued_again_once_that_is_gone(queued):
    queue = queued({"lgtm": {"required": 0}, "labels": {"work_in_progress": False}} | BY_THE_BOT)
    scene, pull = queue.scene, queue.scene.open("ana", ONE, draft=True)
    assert queue.mutations == []
    scene.act(pull.set_draft, "ana", False)
    assert queue.numbers == [1]

    scene.act(pull.set_open, "ana", False)
    queue.advance()
    scene.act(pull.set_open, "ana", True)
    assert queue.numbers == [1]

    scene.push()  # it is ready again before GitHub has dropped the entry of the old commit
    queue.advance()
    assert [entry.head_sha for entry in queue.repository.queues["main"].entries] == [scene.head]
    scene.act(queue.github.dequeue, "bo", pull.issue)
    assert (queue.numbers, scene.said("refused")) == ([], [])


def test_required_and_blocking_labels_decide_who_is_queued_and_which_group_passes(queued, database_url):
    merge = {"queue": "github", "require_labels": "ship", "block_labels": "frozen"}
    queue = queued({"jobs": {"unit": {"run": "make"}}, "merge": merge}, database_url=database_url)
    scene, pull = queue.scene, queue.ready("cy", ONE)
    finish_jobs(scene)
    assert (queue.numbers, scene.status) == ([], ("pending", "Needs the label ship."))
    scene.act(pull.add_label, "root", "ship")
    assert queue.status(pull) == ("pending", "Needs unit (queued).")
    scene.act(pull.add_label, "root", "frozen")
    assert (queue.numbers, scene.status) == ([], ("pending", "Needs frozen removed."))
    scene.act(pull.remove_label, "root", "frozen")
    assert len(finish_jobs(scene)) == 1  # the first group's was cancelled
    assert queue.status(pull)[0] == "success"

    with scene.hub.hooks.held() as events:  # so that only a new group's own reconcile can see it
        scene.act(pull.remove_label, "root", "ship", settle=False)
        scene.act(queue.github.dequeue, "bo", pull.issue, settle=False)
        queue.enqueue(pull, settle=False)
    sha = queue.sha(pull)
    scene.hub.hooks.waiting.extend(each for each in events if each.name == "merge_group")
    scene.settle()
    assert "Needs the label ship for #1" in queue.repository.latest_statuses(sha)["pacegate"].description
    assert (queue.numbers, len(queue.said(pull, "needs the label ship"))) == ([], 1)
    scene.act(pull.add_label, "root", "ship")
    finish_jobs(scene)
    queue.advance()
    assert pull.issue.is_merged


def test_a_ready_pull_request_whose_head_is_a_groups_commit_does_not_turn_the_group_green(queued):
    queue = queued({"jobs": {"unit": {"run": "make", "branches": "main"}}})
    scene, pull = queue.scene, queue.ready("cy", ONE)
    scene.act(scene.world.branches.move, "root", "scratch", queue.repository.branches["main"])
    finish_jobs(scene)
    queue.enqueue(pull)
    scene.pull = scene.act(scene.world.branches.open_pull, "cy", queue.sha(pull), "A twin", base="scratch")
    scene.comment("ana", "/lgtm\n/approve")
    assert queue.status(pull) == ("pending", "Needs #1 ready too or closed (same commit).")


def test_an_untrusted_author_cannot_stall_a_group_with_a_copy_of_its_commit(queued):
    queue = queued({"dco": True}, required=("pacegate", "pacegate/dco"))
    scene, pull = queue.scene, queue.ready("cy", ONE)
    scene.comment("root", "/override dco by mail")
    queue.enqueue(pull)
    twin = scene.act(scene.world.branches.open_pull, "zed", queue.sha(pull), "A copy")
    assert (twin.issue.state, queue.checks(pull)) == ("closed", {"pacegate": "success", "pacegate/dco": "success"})


def test_a_groups_status_names_the_job_that_has_no_runner(queued):
    queue = queued({"jobs": {"e2e": {"run": "make", "level": "L2", "runs_on": "MI300"}}, **BY_THE_BOT})
    pull = queue.ready("cy", ONE)
    assert queue.status(pull) == ("pending", "Needs a runner for e2e (or an admin's /override e2e REASON).")


def test_the_cla_and_the_sign_off_are_reported_on_the_groups_commit(queued):
    cla = {"url": "https://example.com/cla"}
    queue = queued({"cla": cla, "dco": True}, required=("pacegate", "pacegate/cla", "pacegate/dco"), squashes=True)
    scene, pull = queue.scene, queue.ready("cy", ONE)
    scene.comment("cy", "/sign-cla 1")
    scene.comment("root", "/override dco by mail")
    queue.enqueue(pull)
    assert queue.checks(pull) == dict.fromkeys(("pacegate", "pacegate/cla", "pacegate/dco"), "success")

    scene.comment("root", "/override cancel")
    assert queue.checks(pull) == {"pacegate": "failure", "pacegate/cla": "success", "pacegate/dco": "failure"}


def test_nothing_is_queued_or_reported_in_shadow_mode(queued):
    queue = queued({"mode": "shadow", "jobs": {"unit": {"run": "make"}}, **BY_THE_BOT}, required=())
    pull = queue.ready("cy", ONE)
    assert queue.numbers == []
    queue.enqueue(pull)
    assert [each.path for each in queue.scene.world.exchanges if each.is_write] == []
    assert finish_jobs(queue.scene) == []


def test_an_edit_of_a_job_does_not_eject_the_pull_requests_behind_it(queued):
    queue = queued({"jobs": {"unit": {"run": "true"}}}, run_jobs=True)
    edit = queue.ready("bo", {".github/pacegate.yaml": json.dumps({"jobs": {"unit": {"run": "test -e OWNERS"}}})})
    behind = queue.ready("cy", TWO)
    queue.enqueue(edit, behind)
    queue.scene.run_jobs = False
    queue.advance()
    assert edit.issue.is_merged
    assert (queue.status(behind)[0], queue.scene.status[0]) == ("pending", "success")
    queue.scene.run_jobs = True
    queue.scene.settle()
    queue.advance()
    assert behind.issue.is_merged
    assert not queue.said(behind, "outdated")
