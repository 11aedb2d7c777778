"""The stand-in refuses what GitHub refuses."""

import base64
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import jwt
import pytest
import requests

from pacegate.playground.github.actions import Actions
from pacegate.playground.github.bare import GIT_ENVIRONMENT, Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Refusal
from pacegate.playground.harness import open_harness
from pacegate.playground.rehearsal import Rehearsal, setup_of
from pacegate.playground.script import Script
from pacegate.playground.transcript import describe
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.schema import load

REPO = "/repos/playground/project"


def call(scene, verb, path, token, **options):
    return requests.request(verb, scene.hub.api_url + path, headers={"Authorization": f"Bearer {token}"}, **options)


@pytest.fixture
def token(scene):
    app = scene.hub.app
    return scene.harness.service.github.credentials.installation_token(app.installations[app.owner].id)


def test_tokens_expire_and_an_installation_is_no_user(scene, token):
    assert call(scene, "GET", "/user", token).status_code == 403
    scene.harness.clock.now += timedelta(hours=1)
    assert call(scene, "GET", f"{REPO}/labels", token).status_code == 401


@pytest.mark.parametrize(
    ("issued", "expires", "status"), [(-60, 540, 200), (-60, 601, 401), (5, 60, 401), (-60, 0, 401)]
)
def test_an_apps_jwt_must_be_current_and_short_lived(scene, issued, expires, status):
    now = int(scene.hub.now().timestamp())
    claims = {"iss": str(scene.hub.app.id), "iat": now + issued, "exp": now + expires}
    assert (
        call(scene, "GET", "/app", jwt.encode(claims, scene.world.settings["private_key"], "RS256")).status_code
        == status
    )


def test_writes_are_validated(scene, token):
    def status(verb, path, **body):
        return call(scene, verb, REPO + path, token, json=body).status_code

    assert status("POST", f"/statuses/{scene.head}", state="success", description="x" * 141) == 422
    assert status("POST", f"/statuses/{scene.head}", state="success", description="🚀") == 422
    assert status("POST", f"/statuses/{'0' * 40}", state="success") == 422
    assert status("POST", "/issues/1/comments", body="x" * 65_537) == 422
    assert status("POST", "/issues/1/labels", labels=["new/one"]) == 200
    assert status("DELETE", "/issues/1/labels/new/one") == 404
    assert status("DELETE", "/issues/1/labels/NEW%2Fone") == 200
    assert status("DELETE", "/issues/1/labels/new%2Fone") == 404
    run = {"name": "x", "head_sha": scene.head}
    assert call(scene, "POST", f"{REPO}/check-runs", scene.hub.personal_token("root"), json=run).status_code == 403


def test_workflow_runs_are_approved_and_rerun_only_when_github_would(scene, token):
    actions = Actions(scene.hub, scene.world.repository)
    run = actions.start(scene.pull.issue, "CI")

    def answer(verb, token=token):
        response = call(scene, "POST", f"{REPO}/actions/runs/{run.id}/{verb}", token)
        return response.json().get("message", response.status_code)

    assert (run.suite.status, run.suite.conclusion) == ("completed", "action_required")
    assert scene.hub.hooks.waiting[-1].payload["workflow_run"]["pull_requests"] == []
    assert "needs write access" in answer("approve", scene.hub.personal_token("rita"))
    assert "cannot be retried" in answer("rerun-failed-jobs")
    assert answer("approve") == 201
    assert "not waiting for approval" in answer("approve")
    assert "already running" in answer("rerun")
    actions.report(run, {"lint": "success", "test": "failure"})
    assert answer("rerun-failed-jobs") == 201
    assert (scene.check_runs, run.attempt) == ([("lint", "success")], 3)
    actions.report(run, {"test": "success"})
    run.attempt = 51
    assert "cannot be retried" in answer("rerun")


def test_graphql_reports_errors_with_status_200(scene, token):
    def errors(fields):
        query = '{ repository(owner: "playground", name: "project") { ' + fields + " } }"
        answer = call(scene, "POST", "/graphql", token, json={"query": query})
        assert answer.status_code == 200
        return answer.json()["errors"][0]

    assert errors("issueOrPullRequest(number: 9) { __typename }")["type"] == "NOT_FOUND"
    assert "from 1 to 100" in errors("issues(first: 101) { nodes { number } }")["message"]
    assert "invented" in errors("invented")["message"]


def test_an_outsiders_branch_is_in_a_fork_and_reachable_by_the_pull_ref(scene):
    def refs(name):
        return subprocess.check_output(
            ["git", "ls-remote", f"{scene.hub.url}/{name}.git"], env=GIT_ENVIRONMENT, text=True
        )

    assert f"{scene.head}\trefs/pull/1/head" in refs("playground/project")
    assert "change-1" not in refs("playground/project")
    assert f"{scene.head}\trefs/heads/change-1" in refs("zed/project")


def test_a_private_repository_is_hidden(make_scene):
    scene = make_scene(private=True)
    assert call(scene, "GET", f"{REPO}/labels", scene.hub.personal_token("zed")).status_code == 404
    assert requests.get(f"{scene.hub.url}/playground/project.git/info/refs?service=git-upload-pack").status_code == 401


class Site:
    """The stand-in with no bot attached, and an outsider's pull request."""

    def __init__(self, world):
        self.hub, self.branches, self.repository = world.hub, world.branches, world.repository
        self.ana, self.bo, self.root, self.zed = map(self.hub.account, ("ana", "bo", "root", "zed"))
        self.conversation = self.branches.open_pull(self.zed, Edit({"x": "1"}), "A change")
        self.pull = self.conversation.pull
        app = self.hub.app
        self.token, _ = self.hub.installation_token(app, app.owner, app.permissions, app.repository_ids)

    def call(self, verb, path, by=None, **body):
        return call(self, verb, path, self.hub.personal_token(by) if by else self.token, json=body or None)

    def query(self, fields):
        pull = f"issueOrPullRequest(number: 1) {{ ... on PullRequest {{ {fields} }} }}"
        answer = self.call(
            "POST", "/graphql", query=f'{{ repository(owner: "playground", name: "project") {{ {pull} }} }}'
        )
        assert "errors" not in answer.json()
        return answer.json()["data"]["repository"]["issueOrPullRequest"]

    def git(self, *arguments):
        folder = self.hub.bares[self.repository.full_name].directory
        return subprocess.check_output(["git", *arguments], cwd=folder, env=GIT_ENVIRONMENT, text=True).split()

    def webhooks(self, last):
        return [f"{event.name}.{event.payload.get('action')}" for event in self.hub.hooks.waiting][-last:]


@pytest.fixture
def make_site(tmp_path):
    people = {"ana": "write", "bo": "triage", "root": "admin", "rita": "read", "zed": "none"}
    with ExitStack() as stack:

        def make(**more):
            setup = Setup(people, teams={"Core": ["Ana", "bo"]}, milestones=["v1", "v2"], **more)
            return Site(stack.enter_context(open_world(setup, tmp_path, lambda: datetime.now(UTC))))

        yield make


@pytest.fixture
def site(make_site):
    return make_site()


def test_one_bad_name_fails_a_whole_review_request(site):
    def ask(**names):
        return site.call("POST", f"{REPO}/pulls/1/requested_reviewers", **names).status_code

    assert ask(reviewers=["ana", "zed"]) == ask(reviewers=["ana", "nobody"]) == 422
    assert ask(reviewers=["ana"], team_reviewers=["playground/core"]) == 422
    site.hub.set_role(site.root, site.repository, site.zed, "write")
    assert ask(reviewers=["ana", "zed"]) == 422  # still the author
    assert site.pull.requested == []
    assert ask(reviewers=["ANA"], team_reviewers=["core"]) == 201
    fields = "requestedReviewer { ... on User { login } ... on Team { combinedSlug } }"
    assert site.query(f"reviewRequests(first: 9) {{ nodes {{ {fields} }} }}")["reviewRequests"]["nodes"] == [
        {"requestedReviewer": {"login": "ana"}},
        {"requestedReviewer": {"combinedSlug": "playground/core"}},
    ]


def test_a_review_request_ends_when_it_is_answered_or_withdrawn(site):
    path = f"{REPO}/pulls/1/requested_reviewers"
    site.conversation.request_reviews(site.bo, ["ana", "rita"], ["core"])
    site.conversation.review(site.ana, "COMMENTED", "hm")
    assert site.call("DELETE", path, team_reviewers=["core"]).status_code == 422  # `reviewers` is required
    assert site.call("DELETE", path, reviewers=[], team_reviewers=["core"]).status_code == 200
    assert site.pull.requested == ["rita"]
    assert site.webhooks(2) == ["pull_request_review.submitted", "pull_request.review_request_removed"]


def test_collaborators_and_teams_are_paged_and_not_for_everyone(site):
    site.hub.faults.page_size = 3
    first, team = site.call("GET", f"{REPO}/collaborators"), "/orgs/playground/teams/core/members"
    listed = [(each["login"], each["role_name"], each["permissions"]["push"]) for each in first.json()]
    assert listed == [("ana", "write", True), ("bo", "triage", False), ("root", "admin", True)]
    assert "next" in first.links
    assert site.call("GET", f"{REPO}/collaborators", by="bo").status_code == 403
    assert site.call("GET", "/orgs/playground/teams/other/members").status_code == 404
    assert site.call("GET", team, by="zed").status_code == 404
    site.hub.set_team_member(site.zed, site.repository.owner, "core", True)
    site.hub.set_team_member(site.bo, site.repository.owner, "core", False)
    assert [each["login"] for each in site.call("GET", team, by="zed").json()] == ["ana", "zed"]
    assert site.webhooks(2) == ["membership.added", "membership.removed"]
    assert "repository" not in site.hub.hooks.waiting[-1].payload


def test_only_an_admin_changes_roles(site):
    site.conversation.assign(site.root, "bo")
    with pytest.raises(Refusal):
        site.hub.set_role(site.ana, site.repository, site.bo, "write")
    for role in ("write", "none", "read"):
        site.hub.set_role(site.root, site.repository, site.bo, role)
    assert site.webhooks(3) == ["member.edited", "member.removed", "member.added"]
    assert site.pull.assignees == []


def test_an_update_of_an_issue_is_all_or_nothing(site):
    issue = Conversation.open_issue(site.hub, site.repository, site.zed, "Crash").issue

    def patch(by=None, **changes):
        return site.call("PATCH", f"{REPO}/issues/2", by, **changes).status_code

    assert patch(title="New", milestone=9) == patch(title="New", state="gone") == patch(title="x" * 257) == 422
    assert patch("rita", state="closed") == 403
    assert patch("zed", milestone=1, state_reason="not_planned") == 200  # and both are dropped
    assert (issue.title, issue.milestone, issue.state_reason) == ("Crash", None, None)
    assert patch(title="New", milestone=2, state="closed", state_reason="not_planned") == 200
    assert (issue.title, issue.milestone.title, issue.state_reason) == ("New", "v2", "not_planned")
    assert patch(milestone=None, state="open") == 200
    assert site.webhooks(5) == [
        f"issues.{each}" for each in ("edited", "milestoned", "closed", "demilestoned", "reopened")
    ]
    assert [each["title"] for each in site.call("GET", f"{REPO}/milestones").json()] == ["v1", "v2"]


def test_only_a_push_that_is_no_fast_forward_is_on_the_timeline(site):
    site.branches.push(site.zed, site.pull, Edit({"y": "2"}))
    tip = site.branches.land(site.root, Edit({"z": "3"}))
    site.branches.merge_base(site.zed, site.pull)
    assert site.pull.timeline == []
    merged = site.pull.head_sha
    site.branches.land(site.root, Edit({"z": "4"}))
    site.branches.squash(site.zed, site.pull)
    assert site.git("show", "-s", "--format=%T %P", site.pull.head_sha) == [*site.git("rev-parse", f"{merged}:"), tip]
    timeline = site.query("timelineItems(last: 9) { nodes { ... on HeadRefForcePushedEvent { afterCommit { oid } } } }")
    assert timeline["timelineItems"]["nodes"] == [{"afterCommit": {"oid": site.pull.head_sha}}]
    site.branches.land(site.root, Edit({"x": "a conflict"}))
    with pytest.raises(Refusal, match="conflict"):
        site.branches.merge_base(site.zed, site.pull)


def test_the_timeline_is_filtered_and_then_cut(site):
    site.call("POST", f"{REPO}/issues/1/labels", labels=["bug"])
    site.conversation.set_draft(site.zed, True)
    site.conversation.set_draft(site.zed, False)
    site.conversation.retitle(site.zed, "Better")

    def last(count):
        fields = "__typename ... on LabeledEvent { actor { __typename login } label { name } }"
        arguments = f"last: {count}, itemTypes: [LABELED_EVENT, READY_FOR_REVIEW_EVENT]"
        items = site.query(f"timelineItems({arguments}) {{ pageInfo {{ hasPreviousPage }} nodes {{ {fields} }} }}")
        return items["timelineItems"]["pageInfo"]["hasPreviousPage"], items["timelineItems"]["nodes"]

    labeled = {
        "__typename": "LabeledEvent",
        "actor": {"__typename": "Bot", "login": "pacegate"},
        "label": {"name": "bug"},
    }
    assert last(1) == (True, [{"__typename": "ReadyForReviewEvent"}])
    assert last(2) == (False, [labeled, {"__typename": "ReadyForReviewEvent"}])


def test_the_author_or_a_writer_resolves_a_thread(site):
    first, _ = site.conversation.review(site.bo, "COMMENTED", inline=["a", "b"]).comments
    with pytest.raises(Refusal):
        site.conversation.set_resolved(site.bo, first, True)
    site.conversation.set_resolved(site.zed, first, True)
    threads = site.query("reviewThreads(first: 9) { nodes { isResolved } }")["reviewThreads"]["nodes"]
    assert threads == [{"isResolved": True}, {"isResolved": False}]
    site.conversation.set_resolved(site.ana, first, False)
    assert site.webhooks(2) == ["pull_request_review_thread.resolved", "pull_request_review_thread.unresolved"]


def test_a_deleted_account_leaves_a_ghost(site):
    site.conversation.review(site.ana, "APPROVED", inline=["fine"])
    site.conversation.add_label(site.ana, "bug")
    site.conversation.assign(site.root, "ana")
    site.conversation.request_reviews(site.root, ["ana"])
    site.hub.delete_account(site.ana)
    site.hub.delete_account(site.zed)
    assert site.query("""
        author { login } headRepositoryOwner { login } isCrossRepository assignees(first: 9) { nodes { login } }
        reviews(first: 9) { nodes { author { login } comments(first: 9) { nodes { author { login } } } } }
        timelineItems(first: 1) { nodes { ... on LabeledEvent { actor { login } } } }
    """) == {
        "author": None,
        "headRepositoryOwner": None,
        "isCrossRepository": True,
        "assignees": {"nodes": []},
        "reviews": {"nodes": [{"author": None, "comments": {"nodes": [{"author": None}]}}]},
        "timelineItems": {"nodes": [{"actor": None}]},
    }
    assert (site.pull.requested, site.hub.teams["playground", "core"]) == ([], {"bo"})
    assert site.call("GET", f"{REPO}/collaborators/ana/permission").status_code == 404
    assert site.call("POST", f"{REPO}/pulls/1/requested_reviewers", reviewers=["bo"]).json()["user"]["login"] == "ghost"


@pytest.mark.parametrize("private", [False, True])
def test_the_organisations_files_are_read_without_a_clone(make_site, private):
    site = make_site(private=private, organization_files={"a/small": "x" * 99, "large": "x" * (2**20 + 1)})

    def get(path, by=None):
        return site.call("GET", f"/repos/playground/.github/contents/{path}", by)

    small, large = get("a/small").json(), get("large").json()
    assert [len(line) for line in small["content"].split("\n")] == [60, 60, 12, 0]
    assert base64.b64decode(small["content"]) == b"x" * 99
    assert (large["content"], large["encoding"], large["size"]) == ("", "none", 2**20 + 1)
    assert get("a").json() == [{"type": "file", "name": "small", "path": "a/small"}]
    assert get("absent").status_code == 404
    assert get("a/small", by="zed").status_code == (404 if private else 200)
    assert len(site.hub.app.repository_ids) == (2 if private else 1)


def test_annotations_come_fifty_a_call_and_add_up(site):
    def output(count, **fields):
        note = {"path": "x", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "No"}
        return {"title": "Notes", "summary": "Some", "annotations": [note | fields] * count}

    run = site.call("POST", f"{REPO}/check-runs", name="x", head_sha=site.pull.head_sha, output=output(50)).json()
    path = f"{REPO}/check-runs/{run['id']}"
    assert site.call("PATCH", path, output=output(51)).status_code == 422
    assert site.call("PATCH", path, output=output(2)).json()["output"]["annotations_count"] == 52
    assert site.call("PATCH", path, output=output(0)).json()["output"]["annotations_count"] == 52
    for wrong in ({"start_line": 0}, {"start_line": 2}, {"path": ""}, {"title": "x" * 256}, {"message": "é" * 40_000}):
        assert site.call("PATCH", path, conclusion="success", output=output(1, **wrong)).status_code == 422
    assert site.call("PATCH", path, output={"annotations": output(1)["annotations"]}).status_code == 422
    assert site.call("PATCH", path, name="x").json()["conclusion"] is None


def rehearse(folder, text):
    """Yields each step once it is played, with the stand-in as it then stands."""
    script = load(Script, "script.yaml", text.encode())
    with open_harness(setup_of(script, {}), folder) as harness:
        for played in Rehearsal(harness).play(script):
            assert played.refusal is None
            yield played, harness.world


def test_a_bot_that_is_not_installed_does_nothing_while_people_do_everything(tmp_path):
    script = """
        installed: false
        people: {ana: admin, bo: write, zed: none}
        teams: {core: ana}
        steps:
          - {who: ana, land: {branch: release/1.2, generate: {count: 3, path: "gen/{n}.txt"}}}
          - {who: zed, open: {files: {x: y}, draft: true, base: release/1.2}}
          - {who: bo, review: approve}
          - {who: bo, inline: Why}
          - {who: ana, dismiss: 3}
          - {who: zed, resolve: 4}
          - {who: zed, ready: true}
          - {who: zed, draft: true}
          - {who: zed, retitle: Better}
          - {who: ana, land: {files: {z: z}}}
          - {who: zed, retarget: main}
          - {who: zed, merge_base: true}
          - {who: zed, squash: true}
          - {who: bo, join: core}
          - {who: ana, leave: core}
          - {who: ana, role: {bo: read}}
          - {who: zed, delete_account: true, webhook: late}
          - {wait: 1h}
          - {expect: {state: open, title: Better, milestone: "", assignees: [], reviewers: [], comments: 0}}
          - {expect: {state: closed, title: "", milestone: v1, assignees: bo, reviewers: bo, comments: 1, needs: x}}
          - {install: true}
    """
    for played, world in rehearse(tmp_path, script):
        assert bool(world.exchanges) == bool(world.hub.hooks.delivered) == played.step.install
        assert len(played.misses) == (7 if played.number == 20 else 0)
        assert not played.step.who or describe(played.step) != "does nothing"
    pull = played.conversation.pull
    assert (pull.is_draft, pull.base_ref, pull.reviews[0].state, len(pull.resolved)) == (True, "main", "DISMISSED", 1)
    assert (world.repository.roles["bo"], world.hub.teams["playground", "core"]) == ("read", {"bo"})
    assert world.hub.hooks.delivered[0][0].name == "installation"


def test_a_late_webhook_arrives_after_the_next_steps(tmp_path):
    script = """
        people: {zed: none}
        steps: [{who: zed, issue: {}}, {who: zed, comment: first, webhook: late}, {who: zed, comment: second}]
    """
    *_, (_, world) = rehearse(tmp_path, script)
    comments = [event.payload["comment"] for event, _ in world.hub.hooks.delivered if event.name == "issue_comment"]
    assert [each["body"] for each in comments if each["user"]["login"] == "zed"] == ["second", "first"]


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("{install: true}", "installed already"),
        ("{who: zed, join: core}", "not among the teams"),
        ("{who: zed, role: {ana: read}}", "not among the people"),
        ("{who: zed, dismiss: 1}", "not an earlier step with a review"),
        ("{who: zed, resolve: 1}", "not an earlier step with an inline comment"),
        ("{who: zed, push: {generate: {count: 2, path: same}}}", "in the path"),
        ("{who: zed, retarget: a b}", "a branch's name"),
    ],
)
def test_a_script_that_cannot_be_played_is_refused(step, problem):
    with pytest.raises(InvalidFile, match=problem):
        load(Script, "script.yaml", f"{{people: {{zed: none}}, steps: [{{who: zed, open: {{}}}}, {step}]}}".encode())
