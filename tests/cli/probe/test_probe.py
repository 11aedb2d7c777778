"""The probe against a stand-in that behaves: it passes, says what it measured, and leaves nothing behind."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import asdict, replace
from datetime import timedelta

import graphql
import pytest

from pacegate.doctor.probe.checks import CHECKS, OUT_OF_REACH
from pacegate.doctor.probe.report import CannotStart
from pacegate.playground.github.roughness import Roughness
from pacegate.playground.github.state import NO_COMMIT, Rules
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.clock import system_clock
from tests.cli.probe.site import PREFIX, Site, with_status
from tests.support.scene import OWNERS, PEOPLE, configured
from tests.support.tools import ROOT, clean_environment

pytestmark = pytest.mark.long

APP_ONLY = {"new token, API", "new token, git", "read-only token", "check run"}
TO_A_COMMENT = ("branch", "pull request", "comment", "label")


@pytest.mark.parametrize("enterprise", [False, True])
@pytest.mark.parametrize("token_of", [None, "root"])
def test_it_passes_sends_every_operation_and_leaves_the_repository_as_it_was(make_site, token_of, enterprise):
    site = make_site(token_of=token_of, enterprise=enterprise, protection=[Rules(), Rules(ruleset=True)])
    site.open_pull("zed")
    site.open_pull("ana")
    before = site.state()

    report = site.probe()

    assert with_status(report, "differs", "error") == {}
    assert set(with_status(report, "untried")) - {"private mode"} == {*OUT_OF_REACH, *(APP_ONLY if token_of else ())}
    assert (report.exit_status, report.kept_pulls, report.to_remove) == (0, [3, 4, 5, 6], [])
    assert site.state() == before
    assert all(each.is_known_route for each in site.world.exchanges)
    document = graphql.parse((ROOT / "bot/pacegate_bot/github/queries.graphql").read_text())
    operations = {each.name.value for each in document.definitions if isinstance(each, graphql.OperationDefinitionNode)}
    assert {each.sent["operationName"] for each in site.world.exchanges if each.path == "/graphql"} == operations
    assert {name.split()[-1] for name in with_status(report, "measured")} >= operations
    assert with_status(report, "measured")["query Snapshot"].startswith("1 point, ")
    assert ("Enterprise Server 3.19.0" in report.setting) == enterprise


def test_what_the_service_copes_with_is_measured_and_passes(make_site):
    site = make_site(private=True)
    rough, before = site.hub.roughness, site.state()
    rough.token_lag, rough.mergeability_lag = timedelta(seconds=3), timedelta(seconds=5)
    rough.refused_after_merging, rough.refuses_anonymous_git, rough.private_mode = 1, True, True
    rough.check_retention, rough.default_readers, rough.seconds_per_node = timedelta(days=1), 3000, 0.0001

    report = site.probe()

    measured = with_status(report, "measured")
    assert with_status(report, "differs", "error") == {}
    assert measured["new token, API"].startswith("works after 3.")
    assert measured["new token, git"].startswith("works after 3.")
    assert measured["merges"].count("it landed, but was answered as failed") == 3
    assert re.search(r"squash after [45]\.", measured["merges"])
    assert "Refusals: HTTP 405 “" in measured["merges"]
    assert (report.exit_status, site.state()) == (0, before)


@pytest.mark.parametrize("seed", range(3))
def test_it_passes_despite_timeouts(make_site, seed):
    site = make_site(roughness=replace(Roughness.typical(seed), query_timeouts=0.08))
    before = site.state()

    report = site.probe()

    assert with_status(report, "differs", "error") == {}
    assert any("timed out" in each.message for each in report.results)
    assert (report.exit_status, site.state()) == (0, before)


def test_a_querys_time_is_that_which_the_server_took(make_site):
    site = make_site(roughness=Roughness(seconds_per_node=0.01))

    said = with_status(site.probe(["query OpenIssues"]), "measured")["query OpenIssues"]

    took = max(each.seconds for each in site.world.exchanges)
    assert took >= 1
    assert said.startswith(f"1 point, {took:.2f} s")


@pytest.mark.parametrize(
    ("timeouts", "status", "words"), [(2, "measured", "Branch timed out 2 times"), (3, "error", "no usable")]
)
def test_a_query_that_times_out_is_sent_three_times(make_site, timeouts, status, words):
    site = make_site()
    left = [504] * timeouts
    site.after(" Branch$", lambda response: left and (site.sleep(10), setattr(response, "status", left.pop())))

    assert words in with_status(site.probe(["query Branch"]), status)["query Branch"]


def test_a_slow_query_and_a_read_that_trails_its_write_are_measured(make_site):
    site, shown_at = make_site(), []
    site.after("POST .*/statuses/", lambda _: shown_at.append(site.clock.now + timedelta(seconds=2)))
    site.rewrite("Snapshot", "status", lambda true: None if shown_at and site.clock.now < shown_at[0] else true)
    site.after("OpenIssues", lambda _: site.sleep(1.25))

    measured = with_status(site.probe(["branch", "pull request", "status", "query OpenIssues"]), "measured")

    assert measured["status"].endswith("the pending status showed after 2.0 s")
    assert measured["query OpenIssues"] == "1 point, 1.25 s"


def test_what_a_running_service_spends_meanwhile_is_not_counted(make_site):
    site = make_site(token_of="cy")
    for pattern, resource in (("POST /graphql", "graphql"), ("GET .*/issues$", "core")):
        site.before(pattern, lambda resource=resource: site.hub.faults.spend("cy", resource, site.hub.now(), 7), 3)

    report = site.probe(["ETags", "query Branch"])

    assert (report.exit_status, with_status(report, "measured")["query Branch"][:8]) == (0, "1 point,")


def test_a_query_that_the_service_can_do_without_may_fail(make_site):
    site = make_site()
    site.after("Roles|Memberships", lambda response: response.set_data('{"errors": [{"message": "No such argument"}]}'))
    checks = ["access", "teams", "query Roles", "query Memberships"]

    report = site.probe(checks)

    measured = with_status(report, "measured")
    assert (report.exit_status, list(measured)) == (0, checks)
    assert all("Pacegate lists" in each for each in measured.values())


@pytest.mark.parametrize(
    ("setup", "words"), [({"teams": {"alumni": []}}, "a team with members"), ({"token_of": "cy"}, "may read")]
)
def test_teams_that_are_empty_or_hidden_do_not_pass(make_site, setup, words):
    site = make_site(**setup)
    site.hub.members.discard(("playground", "cy"))

    assert words in with_status(site.probe(["teams"]), "untried")["teams"]


def test_the_cost_of_asking_about_people_is_that_of_a_full_batch(make_site):
    site = make_site()

    measured = with_status(site.probe(["query Roles", "query Memberships"]), "measured")

    assert [each[:8] for each in measured.values()] == ["1 point,"] * 2
    asked = [each.sent["variables"] for each in site.world.exchanges if each.path == "/graphql"]
    assert {sum(name.startswith("login") for name in each) for each in asked} == {100}


def test_a_merge_that_is_refused_for_another_reason_does_not_show_a_pinned_head(make_site):
    site = make_site()
    site.fail("PUT .*/merge", 403, "Forbidden")

    assert "pinned head" in with_status(site.probe(["branch", "pull request", "force-push", "pinned head"]), "untried")


def test_a_server_without_rate_limits_passes(make_site):
    site = make_site(enterprise=True)
    site.after("", lambda response: response.headers.remove("X-RateLimit-Remaining"))

    measured = with_status(site.probe(["ETags", "query Branch"]), "measured")

    assert "no rate limit" in measured["ETags"]
    assert measured["query Branch"].startswith("cost not reported")


@pytest.mark.parametrize(
    ("bypass", "classic", "ruleset"), [([], "binds", "is never"), (["pacegate[bot]"], "is null", "is always")]
)
def test_it_reports_what_github_says_about_bypassing(make_site, bypass, classic, ruleset):
    site = make_site(protection=[Rules(bypass=bypass), Rules(ruleset=True, bypass=bypass)])

    measured = with_status(site.probe(["classic protection", "rulesets"]), "measured")

    assert classic in measured["classic protection"]
    assert ruleset in measured["rulesets"]


@pytest.mark.parametrize(("token_of", "words"), [(None, "is not given"), ("root", "lists 1")])
def test_it_reports_which_bypass_fields_are_left_out(make_site, token_of, words):
    site = make_site(token_of=token_of, protection=[Rules(ruleset=True, bypass=["ana"])])
    site.hub.faults.reports_bypass = False

    said = with_status(site.probe(["rulesets"]), "measured")["rulesets"]

    assert said == f"current_user_can_bypass is not given and bypass_actors {words}"


@pytest.mark.parametrize(("is_prompt", "only"), [(True, None), (False, None), (False, TO_A_COMMENT)])
def test_a_running_service_leaves_the_probes_pull_requests_alone(make_scene, is_prompt, only):
    """This includes a service that first sees them merged or closed, after their base branch and config are gone."""
    scene = make_scene(configured(jobs={"unit": {"run": "true"}}, merge={}, welcome="Hello"))
    site = Site(scene.world, scene.harness.clock)
    before, served = site.state(), []

    def serve(_=None):
        served.extend(scene.requests_during(scene.settle))

    report = site.probe(only, serve if is_prompt else id)
    serve()
    served += scene.requests_during(lambda: scene.wait(minutes=30))

    assert report.exit_status == 0
    assert any(each.path == "/graphql" and each.sent["operationName"] == "Snapshot" for each in served)
    assert [(each.verb, each.path, each.sent) for each in served if each.is_write] == []
    assert site.state() == before


def test_the_report_has_no_secret_and_no_name(make_site):
    site = make_site(organization="hushcorp", name="skunk", token_of="root", people=PEOPLE | {"wilma": "write"})
    token = site.world.settings["github_token"]
    private = [
        token,
        "git.hush.example",
        "hushcorp",
        "skunk",
        "root",
        "wilma",
        "10.1.2.3",
        "fd00::17",
        "quentin",
        "vip",
    ]
    leak = (
        f"No: {token} at https://git.hush.example/x, git.hush.example, HushCorp/skunk, root, wilma, 10.1.2.3, fd00::17"
    )
    site.fail("POST .*/comments", 403, f"{leak}, @quentin. Waiting on review from quentin or vip.\x1b[2J")
    site.fail("DELETE .*/labels/", 403, leak)

    report = site.probe(["access", *TO_A_COMMENT])

    assert "HTTP 403 “No: <secret> at <url>" in with_status(report, "differs")["comment"]
    assert report.to_remove
    for text in (report.text(), json.dumps(asdict(report))):
        assert [each for each in (*private, "127.0.0.1", "\x1b") if each in text.lower()] == []


def test_a_failure_of_git_is_reported_without_the_servers_address(make_site):
    site = make_site()
    site.fail("git-receive-pack", 500)

    report = site.probe()

    assert list(with_status(report, "error")) == ["branch"]
    assert with_status(report, "untried")["merges"] == "needs the probe's branch"
    assert (report.exit_status, "Incomplete" in report.text()) == (2, True)
    assert "127.0.0.1" not in report.text()


@pytest.mark.parametrize("request_line", ["POST .*/pulls$", "POST .*/labels$", "git-receive-pack"])
def test_it_removes_what_was_made_by_a_write_whose_answer_was_lost(make_site, request_line):
    site = make_site()
    before = site.state()
    site.fail(request_line, 502, times=1, after_acting=True)

    report = site.probe(TO_A_COMMENT)

    assert (report.exit_status, report.to_remove, site.state()) == (2, [], before)
    assert report.kept_pulls == list(site.repository.issues)


def test_it_cleans_up_after_an_error_of_its_own(make_site):
    site = make_site()
    before = site.state()

    with pytest.raises(ZeroDivisionError):
        site.probe(on_check=lambda name: name == "review" and 1 / 0)

    assert site.repository.issues
    assert site.state() == before


def test_the_cleanup_tries_again_and_names_what_it_cannot_remove(make_site):
    site = make_site()
    site.fail("PATCH .*/issues/1$", 502, times=1)
    site.fail("DELETE .*/project/labels/", 403, "Forbidden")

    report = site.probe(TO_A_COMMENT)

    assert report.to_remove == [f"the label {PREFIX}, if it exists (HTTP 403 “Forbidden”)"]
    assert (report.exit_status, list(site.repository.branches)) == (2, ["main"])
    assert "NOT CLEANED UP" in report.text()


def test_an_answer_that_the_cleanup_cannot_read_holds_up_nothing_else(make_site):
    site = make_site()
    site.after("GET .*/pulls/1$", lambda response: response.set_data("{}"))

    report = site.probe(TO_A_COMMENT)

    assert [each.split(",")[0] for each in report.to_remove] == [f"the pull request from {PREFIX}/change-0"]
    assert (list(site.repository.branches), list(site.repository.labels)) == (["main"], ["bug"])


def test_a_branch_that_classic_protection_keeps_is_named_and_fails(make_site):
    report = make_site(protection=[Rules("pacegate-probe/*/*")]).probe()

    assert "protection covers the probe's branches" in with_status(report, "error")["branch"]
    assert [each.split()[0] for each in report.to_remove] == [f"refs/heads/{PREFIX}/base"]
    assert report.exit_status == 2


def test_a_deletion_that_was_accepted_and_did_nothing_is_named(make_site):
    site, ref = make_site(), f"refs/heads/{PREFIX}/base"
    site.after("git-receive-pack", lambda _: site.hub.bares[site.name].set_ref(ref, site.repository.branches["main"]))

    assert site.probe(["branch"]).to_remove == [ref]


def empty(site):
    site.world.branches.move(site.hub.account("root"), "main", NO_COMMIT)


def renamed(site):
    site.hub.move(site.hub.account("root"), site.repository, site.repository.owner, "precious")


@pytest.mark.parametrize(
    ("setup", "change", "words"),
    [
        ({}, empty, "is empty"),
        ({}, renamed, "is now playground/precious"),
        ({}, lambda site: setattr(site.repository, "is_archived", True), "is archived"),
        ({}, lambda site: site.hub.app.repository_ids.clear(), "not installed"),
        ({}, lambda site: site.fail("", 503, "Down"), "cannot be probed"),
        ({"protection": [Rules("pacegate-probe/*/*", ruleset=True)]}, id, "A ruleset"),
        ({"token_of": "rita"}, id, "no write access"),
        ({"token_of": "zed", "private": True}, id, "cannot see it"),
    ],
)
def test_it_writes_nothing_where_it_should_not_start(make_site, setup, change, words):
    site = make_site(**setup)
    change(site)
    activity = list(site.repository.activity)

    with pytest.raises(CannotStart, match=words):
        site.probe()

    assert ([each for each in site.world.exchanges if each.is_write], site.repository.activity) == ([], activity)


@pytest.fixture
def command(tmp_path):
    """The real command in a process of its own, and the site that it is set up for."""
    with open_world(Setup(people=PEOPLE, files=OWNERS), tmp_path, system_clock) as world:
        settings = {f"PACEGATE_{name.upper()}": value for name, value in world.settings.items()}
        environment = clean_environment(**settings, PACEGATE_SETTINGS_FILE=os.devnull, no_proxy="127.0.0.1")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

        def start(*arguments):
            # A shell's background job ignores SIGINT, and so would its children.
            line = ["env", "--default-signal=INT", sys.executable, "-P", "-m", "pacegate", "doctor", *arguments]
            return subprocess.Popen(line, env=environment, text=True, start_new_session=True, **pipes)

        yield Site(world, system_clock), start


def test_the_command_asks_for_the_name_and_prints_only_the_report(command):
    site, start = command
    for arguments, typed in (([], "yes\n"), ([], ""), (["--confirm", "playground/other"], f"{site.name}\n")):
        process = start("--probe", site.name, *arguments)
        report, said = process.communicate(typed)
        assert (process.returncode, report, "Not confirmed" in said, site.world.exchanges) == (2, "", True, [])

    process = start("--probe", site.name)
    report, said = process.communicate(f"{site.name}\n")

    assert process.returncode == 0, report + said
    assert "No difference that would break Pacegate" in report
    assert "cannot delete pull requests: #1, #2, #3, #4." in report
    assert (site.name in said, "playground" in report, "127.0.0.1" in report) == (True, False, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_command_and_a_second_one_does_not_stop_its_cleanup(command, number):
    site, start = command
    before, started = site.state(), threading.Event()
    for request_line in ("POST .*/labels$", "PATCH .*/issues/1$"):
        site.before(request_line, lambda: (started.wait(), os.killpg(process.pid, number)), times=1)
    process = start("--probe", site.name, "--confirm", site.name, "--json")
    started.set()

    report = json.loads(process.communicate()[0])

    assert (process.returncode, report["ok"], report["kept_pulls"], site.state()) == (130, False, [1], before)
    assert {each["check"]: each["status"] for each in report["results"]}[CHECKS[-1].name] == "untried"
    assert not any(each.times for each in site.hub.faults.races)
