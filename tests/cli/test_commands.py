"""The `pacegate` command, as a real process."""

import json
import subprocess
import sys

import pytest

from tests.support.tools import ROOT, clean_environment, pacegate, write_files

pytestmark = pytest.mark.long


def test_check_reports_every_error_in_every_file(tmp_path):
    files = {
        ".github/pacegate.yaml": "jobs:\n  unit:\n    run: x\n    timout: 1h\n    lfs: 3\n",
        "OWNERS": "aprovers: [ana]",
        "a/OWNERS": "approvers:\n- @bo @cy",
    }
    done = pacegate("check", write_files(tmp_path, files))

    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "OWNERS:1: warning: 'aprovers' is ignored; did you mean 'approvers'?",
        "OWNERS:1: warning: the root names no approver, which leaves its files to the repository's admins",
        ".github/pacegate.yaml:4: jobs.unit.timout: unknown key; did you mean 'timeout'?",
        ".github/pacegate.yaml:5: jobs.unit.lfs: expected true or false",
        "a/OWNERS:2: expected one login or alias for each list item, found '@bo @cy'",
    ]


def test_check_passes_the_examples_beside_folders_named_like_ours(tmp_path):
    files = {
        ".github/pacegate.yaml": (ROOT / "config/pacegate.yaml").read_text(),
        "bot/pacegate_bot/__init__.py": "raise SystemExit(9)",
    }
    done = pacegate(
        "check", cwd=write_files(tmp_path, {**files, "OWNERS": (ROOT / "config/OWNERS.example").read_text()})
    )

    assert (done.returncode, done.stdout) == (0, "No errors in 2 files.\n")


@pytest.mark.parametrize("init_files", [(), ("bot/__init__.py", "runners/__init__.py")])
def test_a_project_with_its_own_bot_and_runners_can_run_check_and_import_both(tmp_path, init_files):
    files = {"OWNERS": "approvers: [ana]", "bot/owners.py": "NAME = 'own'", "runners/train.py": "STEPS = 3"}
    write_files(tmp_path, files | dict.fromkeys(init_files, ""))

    def python(*arguments):
        options = {"cwd": tmp_path, "env": clean_environment(PYTHONPATH="."), "text": True}
        return subprocess.check_output([sys.executable, *arguments], **options)

    assert python("-m", "pacegate", "check") == "No errors in 1 file.\n"
    script = (
        "import pacegate.cli, pacegate_bench, bot.owners, runners.train; print(bot.owners.NAME, runners.train.STEPS)"
    )
    assert python("-c", script) == "own 3\n"


SCRIPT = """\
people: {ana: write, zed: none}
steps:
  - {who: zed, open: {title: Fix, files: {x: y}}}
  - {who: zed, review: approve}
  - {who: ana, comment: /approve}
  - {expect: {labels: [approved, lgtm]}}
"""


def test_rehearse_starts_from_a_folder_and_exits_1_on_a_miss(tmp_path):
    write_files(tmp_path, {"try.yaml": SCRIPT, "repo/OWNERS": "approvers: [ana]"})
    done = pacegate(
        "rehearse", "--json", "--repo", "repo", "try.yaml", cwd=tmp_path, DATABASE_URL="postgres://not-this"
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]

    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "try.yaml: step 2: GitHub refuses: Can not approve or request changes on your own pull request",
        "try.yaml: step 4: expectation missed: the label 'lgtm' is missing",
    ]
    assert [(line["file"], line["step"], line["labels"], line["state"]) for line in lines] == [
        ("try.yaml", step, ["approved"] * (step > 2), "open") for step in (1, 2, 3, 4)
    ]
    assert [comment["author"] for comment in lines[-1]["comments"]] == ["pacegate[bot]", "ana"]


def test_rehearse_prints_the_conversation():
    done = pacegate("rehearse", ROOT / "config/rehearsal.yaml")

    assert done.returncode == 0
    assert "ana comments: /approve" in done.stdout
    assert "This PR is APPROVED" in done.stdout


def test_rehearse_explains_a_bad_script(tmp_path):
    script = "people: {ana: write}\nsteps:\n- {who: ana, coment: hi}\n- {who: bo, open: {}}\n- {who: ana, erase: 9}"
    done = pacegate("rehearse", "bad.yaml", cwd=write_files(tmp_path, {"bad.yaml": script}))

    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "bad.yaml:3: steps.coment: unknown key; did you mean 'comment'?",
        "bad.yaml:4: steps.who: 'bo' is not among the people",
        "bad.yaml:5: steps: step 9 is not an earlier step in which someone wrote something",
    ]


@pytest.mark.parametrize(
    ("command", "variables", "expected"),
    [
        ("serve", {"PACEGATE_WEBHOOK_SECRET": ""}, "PACEGATE_WEBHOOK_SECRET is not set"),
        ("serve", {"PACEGATE_GITHUB_TOKEN": ""}, "Set either PACEGATE_APP_ID"),
        ("serve", {"PACEGATE_PRIVATE_KEY": "no.pem"}, "PACEGATE_PRIVATE_KEY: neither a PEM key nor a readable file"),
        ("serve", {"DATABASE_URL": "mysql://x/y"}, "runs on SQLite or PostgreSQL"),
        ("serve --bind 127.0.0.1:http", {}, "--bind"),
        ("worker", {}, "run `pacegate migrate`"),
        ("runner --server http://127.0.0.1:1", {}, "Set PACEGATE_RUNNER_TOKEN"),
    ],
)
def test_a_bad_setting_stops_the_start_with_its_name(tmp_path, command, variables, expected):
    good = {"WEBHOOK_SECRET": "s", "GITHUB_TOKEN": "t", "DATA_DIR": str(tmp_path), "GITHUB_URL": "http://127.0.0.1:1"}
    done = pacegate(*command.split(), **{f"PACEGATE_{name}": value for name, value in good.items()} | variables)

    assert done.returncode == 2
    assert expected in done.stderr
    assert "Traceback" not in done.stderr
