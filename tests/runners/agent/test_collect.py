"""What a real runner collects from a job (reports, outputs and artifacts), and that it masks secrets in them."""

import base64
import io
import os
import tarfile

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from pacegate_runner.agent import files
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.masking import Masks
from pacegate_runner.reports.coverage import CoverageReports
from pacegate_runner.reports.tests import TestReports
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from pacegate_runner.workspace.process import JobProblem
from tests.support.scene import config, reporting
from tests.support.tools import write_files

CALC = "def add(a, b):\n    return a + b\n"
SECRET = "hf_s3cr3t/value"


@pytest.fixture
def make_scene(make_scene):
    """In the sandbox where there is one, so that paths differ between the job and its runner."""

    def make(*arguments, run_jobs=False):
        scene = make_scene(*arguments)
        scene.harness.isolation, scene.run_jobs = Isolation.find(Grants(), NO_ENGINE), run_jobs
        return scene

    return make


def test_failing_tests_are_read_from_pytests_own_report_on_both_sides(make_scene):
    run = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q --junitxml=report.xml"
    old = "def test_old():\n    assert 1 == 2\n"
    scene = make_scene({**config(unit={"run": run, "workdir": "py"}), "py/test_x.py": old}, run_jobs=True)
    scene.open("ana", {"py/test_x.py": old + "def test_new():\n    raise OSError('no room')\n"})

    assert scene.said(
        "- `test_x.test_new`: `OSError: no room`\n- `test_x.test_old`: `assert 1 == 2` · **Already broken"
    )


def test_coverage_has_its_change_its_patch_and_a_floor(make_scene):
    def lcov(*hits):
        return "SF:é calc.py\n" + "".join(f"DA:{line},{n}\n" for line, n in enumerate(hits, 1)) + "end_of_record\r\n"

    job = {"run": "cp measured lcov.info", "coverage": {"report": "lcov.info", "floor": "50%", "patch_floor": "50%"}}
    scene = make_scene({**config(unit=job), "é calc.py": CALC, "measured": lcov(1, 1)}, run_jobs=True)
    scene.open(
        "ana",
        {"é calc.py": CALC + "++ x\ny\nz\n# a comment\n", "measured": lcov(1, 1, 1, 0, 0), ".gitattributes": "* -diff"},
    )

    (comment,) = scene.said("the change's coverage is 33.3% (1 of 3 lines), under the floor of 50%")
    assert "is 60% (−40.0 points against `main`). Of the 3 lines that the change adds or edits, 33.3% ran." in comment
    assert "- `é calc.py:4-5`" in comment

    scene.land(config(unit=job | {"run": "true"}))
    scene.push({"lcov.info": lcov(1, 1, 1, 1, 1)})
    assert scene.said("its coverage has a floor, but there is no report that can be read")


def test_each_side_of_a_benchmark_gets_what_its_own_compile_made(make_scene):
    compile = {
        "run": "mkdir build; cp result build/real; ln -s real build/link; cp /bin/cat build/",
        "outputs": "build",
    }
    jobs = config(compile=compile, net={"benchmark": "build/cat build/link", "needs": "compile"})
    scene = make_scene({**jobs, **reporting(rate=100)}, run_jobs=True)
    scene.open("ana", reporting(rate=80))

    assert scene.said("**net is 20% slower than `main`**")


def test_no_file_that_a_job_leaves_crashes_its_runner(make_scene):
    maze = "import os\nfor _ in range(1100): os.mkdir('deep'); os.chdir('deep')"
    job = {"run": "python maze.py; touch $'\\xff.xml'", "junit": "*.xml", "artifacts": "deep", "outputs": "deep"}
    scene = make_scene({**config(unit=job), "maze.py": maze}, run_jobs=True)
    scene.open("ana")

    (comment,) = scene.said("**unit failed:** its files under deep cannot be listed: File name too long")
    assert "?.xml cannot be read" in comment


def test_secrets_reach_trusted_jobs_only_and_are_shown_nowhere(make_scene):
    failing = """echo "<testsuite><testcase name='t'><failure message='$TOKEN'/></testcase></testsuite>" > j.xml"""
    run = f'echo "$GREETING [$TOKEN] ${{#TOKEN}}"; echo "me:$TOKEN" | base64; {failing}; echo fine > kept; false'
    job = {"run": run, "secrets": "TOKEN", "env": {"GREETING": "hi"}, "junit": "j.xml", "artifacts": ["j.xml", "kept"]}
    scene = make_scene(config(job=job | {"check_base": False}))
    scene.harness.secrets, scene.run_jobs = {"TOKEN": SECRET}, True
    scene.open("ana")

    assert f"hi [***] {len(SECRET)}\n" in scene.log()
    assert base64.b64encode(f"me:{SECRET}".encode()).decode()[:20] not in scene.log()
    (comment,) = scene.said("- `t`: `***`")
    assert "was not kept: it holds a secret" in comment
    assert SECRET not in comment + requests.get(f"{scene.harness.url}/builds/1").text
    assert requests.get(f"{scene.harness.url}/builds/1/artifacts/1/kept").text == "fine\n"

    scene.open("zed")
    scene.comment("ana", "/ok-to-test")
    assert "hi [] 0\n" in scene.log(2)


@given(st.lists(st.sampled_from(["abab", "ab", "abc", "a", "b", "c", "\n"])), st.integers(1, 5))
def test_a_log_is_masked_alike_however_it_is_cut_into_pieces(words, size):
    masks, text, written = Masks(["abab", "ababc", "bc"]), "".join(words) + "\n", []
    write = masks.streaming(written.append)
    for start in range(0, len(text), size):
        write(text[start : start + size])
    assert "".join(written) == masks.hide(text)


def test_no_link_leads_out_of_a_checkout_on_the_way_out_or_in(tmp_path):
    outside = write_files(tmp_path / "outside", {"token": "secret"})
    made = {"build/token": "made", ".git/config": "", "build/submodule/.git": ""}
    source, target = write_files(tmp_path / "source", made), tmp_path / "target"
    (source / "out").symlink_to(outside)
    (source / "build/link").symlink_to(outside / "token")
    os.mkfifo(source / "build/pipe")
    assert list(files.plain_files(source, ["**", "out/*", "out", ".git/*", "build/link"])) == ["build/token"]

    target.mkdir()
    (target / "build").symlink_to(outside)
    files.pack(source, ["build/token"], archive := io.BytesIO())
    files.unpack(archive, target)
    assert [(folder / "token").read_text() for folder in (outside, target / "build")] == ["secret", "made"]

    with pytest.raises(JobProblem, match="it made no out/token"):
        files.pack(source, ["out/token"], io.BytesIO())
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as forged:
        forged.addfile(tarfile.TarInfo("../outside/token"))
    with pytest.raises(JobProblem, match="cannot be unpacked"):
        files.unpack(io.BytesIO(archive.getvalue()), target)


def test_a_passing_test_of_the_same_name_hides_no_failure_and_a_reported_retry_is_evidence(tmp_path):
    cases = """<testsuite name="s"><testcase name="twin"><failure>why</failure></testcase><testcase name="twin"/>
        <testcase name="retried"><flakyFailure/></testcase><testcase name="off"><skipped/></testcase></testsuite>"""
    write_files(tmp_path, {"good": cases, "cut": cases[:50], "other": "<html/>"})
    (reports := TestReports()).read(tmp_path / "good")

    failures = ({"test": "s.twin", "message": "why"},)
    assert reports.summary.model_dump() == {"passed": 1, "failed": 1, "failures": failures, "recovered": ("s.retried",)}
    for name, cause in (("cut", "damaged XML"), ("other", "not JUnit XML")):
        with pytest.raises(UnreadableResult, match=cause):
            reports.read(tmp_path / name)


@pytest.mark.parametrize(
    ("source", "name", "is_the_changed_one"),
    [
        ("/job/src", "pkg/x.py", True),
        ("", "/job/src/pkg/x.py", True),
        ("src", "pkg\\x.py", True),
        ("/elsewhere", "pkg/x.py", True),
        ("", "example.org/module/src/pkg/x.py", True),
        ("/job/tools", "x.py", False),
    ],
)
def test_a_file_in_a_coverage_report_is_found_in_the_checkout(tmp_path, source, name, is_the_changed_one):
    lines = '<lines><line number="1" hits="0"/><line number="2" hits="3"/></lines>'
    report = (
        f'<coverage><sources><source>{source}</source></sources><class filename="{name}">{lines}</class></coverage>'
    )
    write_files(tmp_path, {"src/pkg/x.py": "", "tools/x.py": "", "coverage.xml": report})
    reports = CoverageReports(tmp_path, "/job", ".", {"src/pkg/x.py": [range(1, 2)]})
    reports.read(tmp_path / "coverage.xml")

    assert reports.summary.total.share == 0.5
    assert reports.summary.missed == (("src/pkg/x.py:1",) if is_the_changed_one else ())
