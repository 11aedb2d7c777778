"""Access control, on every route of the pages."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import requests

from pacegate.playground.github.sign_in import VISITOR_COOKIE
from pacegate_bot.web.app import create_app
from tests.support.project import MARKUP
from tests.support.tools import pacegate

pytestmark = pytest.mark.long

FOR_EVERYONE = {"/", "/help", "/runners", "/api/v1/repos", "/api/v1/help", "/api/v1/runners"}


def every_path(project):
    """From the application's own table, so that a new route cannot be forgotten."""
    values = {"owner": "playground", "name": "project", "number": 1, "build_id": project.build}
    for rule in create_app(project.scene.harness.service).url_map.iter_rules():
        if rule.endpoint.startswith("pages.") and not rule.rule.startswith("/auth/"):
            path = rule.rule.replace("<path:name>", "out/report.html")
            values["job_id"] = project.jobs["net" if "/diagnoses/" in path else "unit"]
            yield re.sub(r"<(?:.*?:)??(\w+)>", lambda match: str(values[match[1]]), path)


def get(project, path, session=requests, **options):
    return session.get(project.url + path, params={"job": "net", "metric": MARKUP}, **options)


def signed_in(project, login, wanted="/"):
    session = requests.Session()
    session.cookies.set(VISITOR_COOKIE, login)
    session.landed = session.get(f"{project.url}/auth/sign-in", params={"next": wanted}).url
    return session


def bearer(project, login):
    return {"Authorization": f"Bearer {project.scene.hub.personal_token(login)}"}


def test_a_private_repository_is_refused_to_outsiders_on_every_route(make_project, database_url):
    project = make_project(private=True, database_url=database_url)
    project.scene.open("cy", {"waits": "1"})
    project.scene.who("yan")
    outsiders = [{}, {"session": signed_in(project, "yan")}, {"headers": bearer(project, "zed")}]
    outsiders += [{"headers": {"Authorization": "Bearer guess"}}, {"cookies": {"pacegate_visitor": "forged"}}]
    readers = [{"session": signed_in(project, "rita")}, {"headers": bearer(project, "rita")}]
    unknown = get(project, "/api/v1/repos/playground/nothing").text
    paths = list(every_path(project))
    assert len(paths) >= 22

    for path in paths:
        for how in outsiders:
            answer = get(project, path, **how)
            assert answer.status_code == (200 if path in FOR_EVERYONE else 404), path
            assert "alert" not in re.sub(r'href="/auth/sign-in[^"]*"', "", answer.text), path
            assert path not in FOR_EVERYONE or "playground" not in answer.text, path
            assert path in FOR_EVERYONE or not path.startswith("/api") or answer.text == unknown
        for how in readers:
            answer = get(project, path, **how)
            assert (answer.status_code, answer.headers["Cache-Control"]) == (200, "private, no-store"), path
    assert get(project, "/api/v1/runners", **readers[0]).json()["waiting"][0]["pull_number"] == 2


def test_access_ends_with_the_role_the_sign_in_or_the_operators_list(make_project):
    project = make_project(private=True)
    scene, path = project.scene, f"/builds/{project.build}"
    rita, bo = signed_in(project, "rita"), signed_in(project, "bo")
    assert get(project, path, rita).ok

    scene.act(scene.hub.set_role, "root", scene.world.repository, scene.who("rita"), "none")
    scene.fail("GET .*/project/contents/$")
    assert [get(project, path, each).status_code for each in (bo, bo, rita)] == [503, 200, 404]

    scene.tick(8 * 3600 + 60)
    assert get(project, path, bo).status_code == 404
    scene.harness.configure(owners="others")
    assert get(project, path, headers=bearer(project, "bo")).status_code == 404


def test_no_answer_and_no_request_tells_a_private_name_from_an_unknown_one(make_project):
    project = make_project(private=True)
    scene, outsider = project.scene, bearer(project, "zed")

    def asked(name):
        answers = []
        path = f"/api/v1/repos/playground/{name}"
        requests_made = scene.requests_during(lambda: answers.append(get(project, path, headers=outsider)))
        return answers[0].status_code, answers[0].text, len(requests_made)

    scene.fail("GET .*/contents/$", times=2)
    in_an_outage, otherwise = (asked("project"), asked("unknown")), (asked("project"), asked("unknown"))
    assert (in_an_outage[0][0], otherwise[0][0]) == (503, 404)
    assert (in_an_outage[0], otherwise[0]) == (in_an_outage[1], otherwise[1])


def test_a_sign_in_must_start_here_and_ends_here(make_project):
    project = make_project()
    project.scene.who("yan")
    assert signed_in(project, "yan", "/help?x=1").landed == f"{project.url}/help?x=1"
    for elsewhere in ("//127.0.0.1:1", "/\\127.0.0.1:1", "http://127.0.0.1:1", "/\t/127.0.0.1:1"):
        assert signed_in(project, "yan", elsewhere).landed == f"{project.url}/"

    start = requests.get(f"{project.url}/auth/sign-in", allow_redirects=False)
    back = requests.get(start.headers["Location"], cookies={VISITOR_COOKIE: "yan"}, allow_redirects=False).headers[
        "Location"
    ]
    assert requests.get(back).status_code == 400  # in another browser
    query = urlencode({"state": parse_qs(urlsplit(back).query)["state"][0], "code": "guess"})
    assert requests.get(f"{project.url}/auth/callback?{query}", cookies=start.cookies).status_code == 403
    assert requests.get(back, cookies=start.cookies, allow_redirects=False).status_code == 302


def test_the_json_has_the_pages_data_and_the_samples_can_be_judged_again(make_project, tmp_path):
    project = make_project()
    home, pull, benchmarks, history, flaky, build, runners, _ = (
        requests.get(f"{project.url}/api/v1{each}").json() for each in project.pages
    )

    assert [each["title"] for each in home["turns"]["response"]] == [MARKUP]
    assert {"what": "/approve", "party": "maintainers", "people": ["ana"]}.items() <= next(
        each for each in pull["needs"] if each["what"] == "/approve"
    ).items()
    assert [(each["job"], each["metric"]) for each in benchmarks["benchmarks"]] == [("net", MARKUP)]
    last = history["devices"][0]["points"][-1]
    assert [last[key] for key in ("sha", "value", "low", "high", "reference", "threshold")] == [
        project.commits[-1],
        99,
        98,
        100,
        100,
        85,
    ]
    assert [(each["test"], each["failed_in"]) for each in flaky["tests"]] == [(MARKUP, project.build)]
    assert [each["name"] for each in runners["runners"]] == [MARKUP]
    net = next(each for each in build["jobs"] if each["name"] == "net")
    assert net["metrics"][0]["samples"] == {"base": [99, 100, 101], "head": [89, 90, 91]}
    (tmp_path / "samples.csv").write_bytes(requests.get(project.url + net["samples_path"]).content)
    assert '"pairs": 3' in pacegate("judge", "--json", tmp_path / "samples.csv").stdout

    for path in (
        "/builds/99999999999999999999",
        f"/builds/{project.build}/logs/1",
        "/repos/playground/project/pulls/9",
        "/repos/a/%00",
    ):
        assert requests.get(f"{project.url}/api/v1{path}").status_code == 404
