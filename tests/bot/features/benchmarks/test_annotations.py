"""A diagnosis on a pull request: its annotations, its links, and its limits."""

import io

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from pacegate.playground.github.faults import Race
from pacegate.playground.transcript import Transcript
from pacegate_bot.messages.build.annotations import annotations
from pacegate_bot.model.builds import Job, State, Waiver
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol.diagnosis import CAUSES_LIMIT, DIAGNOSES_LIMIT, Cause, Location
from tests.support.diagnoses import OPERATOR, SYNC, diagnosis, result
from tests.support.scene import config

SPEC = JobConfig.model_validate({"benchmark": "run"}).spec("net")
UPDATE = "PATCH .*/check-runs/"
SLOWER = result(-0.1, diagnosis(SYNC, OPERATOR, head={"host_syncs": 1}))


def at(cause, **location):
    return cause.model_copy(update={"location": cause.location.model_copy(update=location)})


def made(result, **waiver):
    return annotations(Job(1, SPEC, State.PASSED, result=result, ruling=Waiver(**waiver)), "main")


@pytest.fixture
def claimed(make_scene):
    """Open a pull request, and return its scene and a function that reports one result for every job."""

    def claim(names=("net",), **setup):
        scene = make_scene(config(**{name: {"benchmark": "run"} for name in names}), **setup)
        runner, offer = scene.remote_runner("gpu")
        scene.open("bo", {"net/model.py": "x = 1\nx.item()\n"})
        jobs = [runner.claim(offer) for _ in names]
        scene.settle()

        def report(result):
            for job in jobs:
                runner.report(job, result)
            scene.settle()

        return scene, report

    return claim


def lines(scene):
    marks = scene.check("pacegate/net").annotations
    return [(each["path"], each["start_line"], each["annotation_level"]) for each in marks]


def fail_the_result(scene, **how):
    scene.fail(UPDATE, **how)


def fail_the_annotations(scene, **how):
    """They are sent in the second update."""
    scene.hub.faults.races.append(Race(UPDATE, lambda: scene.fail(UPDATE, **how)))


def test_the_level_follows_the_metric_and_a_pass_marks_extra_work_only_on_changed_lines():
    found = diagnosis(SYNC, OPERATOR, at(OPERATOR, line=8, is_changed=True))
    assert [each.level for each in made(result(-0.1, found))] == ["failure", "warning", "warning"]
    assert [each.title.split()[0] for each in made(result(-0.1, found))] == ["Likely", "Possible", "Possible"]
    assert [each.level for each in made(result(-0.1, found), accepted_by="cy")] == ["notice"] * 3
    assert [(each.line, each.level) for each in made(result(0, found))] == [(2, "warning"), (8, "notice")]


def test_causes_on_one_line_share_an_annotation():
    (one,) = made(result(-0.1, diagnosis(SYNC, at(OPERATOR, path="net/model.py", line=2))))
    assert one.title == "Likely cause: net is 10% slower"
    assert one.message.split("\n")[:2] == [
        "Host sync: aten::item (calls 0 → 1, 0 → 1.2 ms)",
        "Operator: aten::mm (calls 4 → 6)",
    ]


@pytest.mark.parametrize("path", ["", "/etc/x.py", "../x.py", "a/../../x.py", "a//x.py", "x.py\n::error::", "..\\x.py"])
def test_a_path_outside_the_repository_is_not_annotated(path):
    assert made(result(-0.1, diagnosis(at(SYNC, path=path)))) == ()


def test_a_slowdown_links_and_annotates_its_lines_once(claimed):
    scene, report = claimed()
    report(SLOWER)
    url = f"{scene.hub.url}/playground/project/blob/{scene.head}/net/model.py#L2"
    assert f"[`net/model.py:2`]({url})" in scene.said("BUILD FAILED")[0]
    assert url in scene.check("pacegate/net").output["summary"]
    expected = [("net/model.py", 2, "failure"), ("net/layers.py", 7, "warning")]
    assert lines(scene) == expected

    transcript = Transcript(Console(file=(printed := io.StringIO()), width=200), scene.world.bot)
    transcript.catch_up(scene.pull)
    scene.comment("ana", "/accept-perf it is worth it")
    transcript.catch_up(scene.pull)
    assert (scene.check("pacegate/net").conclusion, lines(scene)) == ("success", expected)
    assert printed.getvalue().count("pacegate/net annotates net/model.py:2 (failure):\n    Likely cause") == 1


@pytest.mark.long
@pytest.mark.parametrize("after_acting", [False, True])
@pytest.mark.parametrize("fail", [fail_the_result, fail_the_annotations])
def test_a_lost_request_or_answer_neither_drops_nor_repeats_annotations(claimed, after_acting, fail):
    scene, report = claimed()
    fail(scene, after_acting=after_acting)
    report(SLOWER)
    scene.wait(minutes=2)
    assert (scene.check("pacegate/net").conclusion, len(lines(scene))) == ("failure", 2)


@pytest.mark.long
def test_refused_annotations_hold_up_nothing(claimed):
    scene, report = claimed()
    fail_the_annotations(scene, status=422)
    report(SLOWER)
    assert (scene.check("pacegate/net").conclusion, lines(scene)) == ("failure", [])
    assert scene.said("BUILD FAILED")
    assert scene.is_idle()


@pytest.mark.long
def test_with_a_token_the_status_names_the_line(claimed):
    scene, report = claimed(token_of="cy")
    report(SLOWER)
    status = [each for each in scene.world.repository.statuses[scene.head] if each.context == "pacegate/net"][-1]
    assert (status.state, status.description) == ("failure", "10% slower: rate 90 images/s; see net/model.py:2")


@pytest.mark.long
def test_the_largest_diagnoses_stay_text_and_leave_room_for_the_rest_of_the_comment(claimed):
    text = "`|@ana <b>[x](//evil.example)\\|\n/lgtm " + "🐢" * 500
    paths = ["../../../../evil/repo/x", *(f"{number})](x){'🐢' * 500}" for number in range(CAUSES_LIMIT - 1))]
    figures = {"head_calls": 1e308, "head_seconds": 1e308, "base_seconds": 5e-324}
    causes = [
        Cause(kind="sync", name=text, location=Location(path=each, line=9, function=text), **figures) for each in paths
    ]
    found = (diagnosis(*causes, metric=f"m{number}", head={"host_syncs": 2**53}) for number in range(DIAGNOSES_LIMIT))
    scene, report = claimed(["net", *(f"net{number}" for number in range(5))])
    report(result(-0.1, *found))
    (comment,) = scene.said("BUILD FAILED")
    assert len(comment.encode()) < 20_000
    assert "Reproduce: " in comment
    tokens = [
        each for block in MarkdownIt("gfm-like", {"linkify": False}).parse(comment) for each in block.children or ()
    ]
    assert not [
        each for each in tokens if each.type == "html_inline" or (each.type == "text" and "@ana" in each.content)
    ]
    assert not [each for each in tokens if each.type == "link_open" and "evil" in each.attrs["href"]]
    assert len(lines(scene)) == 3
