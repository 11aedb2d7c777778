"""Path filters as regular expressions, and on jobs that only run after a merge."""

import pytest

from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.config import CONFIG_PATH, read_config
from pacegate_bot.worker import default_branch


@pytest.mark.long
def test_an_expression_chooses_the_jobs(project):
    scene, fleet = project(
        {"api": {"run_if_changed": {"regex": r"v\d+/"}}, "unit": {"skip_if_only_changed": {"regex": r"\.md$"}}}
    )
    for path, jobs in (("api/v12/a.md", ["api"]), ("notes.md/main.go", ["unit"]), ("vx/a.md", [])):
        scene.open("ana", {path: ""})
        assert fleet.run() == jobs


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{regex: '(a'}", "jobs.a.run_if_changed.regex: not an RE2 regular expression"),
        ("{regexp: a}", "jobs.a.run_if_changed.regexp: unknown key; did you mean 'regex'?"),
        ("{}", "jobs.a.run_if_changed.regex: this key is required"),
        ("a, b", "jobs.a.run_if_changed: put brackets around a list"),
    ],
)
def test_a_bad_filter_is_refused_in_the_terms_of_its_form(value, message):
    with pytest.raises(InvalidFile) as refusal:
        read_config({CONFIG_PATH: f"jobs:\n  a:\n    run: x\n    run_if_changed: {value}".encode()})
    assert any(each.line == 4 and each.message.startswith(message) for each in refusal.value.problems)


@pytest.mark.long
@pytest.mark.parametrize("builds_loaded", [200, 2])
def test_a_job_that_only_runs_after_a_merge_waits_for_its_files(project, monkeypatch, builds_loaded):
    monkeypatch.setattr(default_branch, "_RECENT_BUILDS", builds_loaded)
    only_images = {"run_if_changed": "images/**"}
    scene, fleet = project(
        {"push": {"after_merge": "only", **only_images}, "unit": {"after_merge": True, **only_images}}
    )

    def after(*paths):
        for path in paths:
            scene.land({path: ""})
        return set(fleet.run())

    assert [after(path) for path in "abc"] == [{"unit"}] * 3
    assert after("d", "images/a", "e") == {"push", "unit"}
    assert after("f") == {"unit"}
    fleet.fails = {"push": True}
    assert "push" in after("images/b")
    fleet.fails = {}
    assert [after("g"), after("h")] == [{"push", "unit"}, {"unit"}]
