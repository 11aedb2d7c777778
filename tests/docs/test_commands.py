"""The manual's commands and flags exist, and its examples run."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pacegate_runner.formats.metric import Hints
from pacegate_runner.formats.reading import read_output
from tests.docs.generate import CLI, GENERATED, subcommands
from tests.support.manual import PAGES, REFERENCE
from tests.support.tools import ROOT, clean_environment, write_files

# The other commands need GitHub or never exit. tests/cli/setup runs those.
OFFLINE = ("backup", "calibrate", "cla", "compare", "import", "judge", "owners", "rehearse", "restore", "token")
RUN_ALONE = tuple(f"pacegate {name} " for name in OFFLINE)


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_a_generated_page_is_current(page):
    assert page.read_text() == GENERATED[page](), "run `python -m tests.docs.generate`"


def flags_of(command):
    return {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}


SUBCOMMANDS = dict(subcommands(CLI))


def calls_on(page):
    """Yield the arguments of each `pacegate` call in the page's shell blocks and prose."""
    lines = [line for block in page.blocks("sh", "console", "") for line in block.splitlines()]
    for text in lines + page.spans:
        if call := re.search(r"(?:^|\$ |\$\(|=\S* |or: )pacegate ([a-z-].*?)(?:\)| +#| > | -- |$)", text):
            yield shlex.split(re.sub(r"[][]", "", call[1]))


def faults_in(words):
    path = next((path for path in SUBCOMMANDS if tuple(words[: len(path)]) == path), None)
    if path is None:
        return [] if words == ["--help"] or (len(words) == 1 and words[0] in CLI.commands) else ["no such command"]
    flags = (word.partition("=")[0] for word in words if re.match(r"--\w", word))
    return [flag for flag in flags if flag not in flags_of(SUBCOMMANDS[path])]


def test_every_command_line_names_a_real_command_and_its_flags():
    calls = [(page.name, words) for page in PAGES.values() for words in calls_on(page)]
    assert len(calls) > 60
    assert [(name, words, faults) for name, words in calls if (faults := faults_in(words))] == []


def test_the_command_line_reference_has_every_option_under_its_command():
    sections = PAGES["command-line.md"].text.split("\n## `pacegate ")[1:]
    commands = [(path, command) for path, command in SUBCOMMANDS.items() if not command.hidden]
    for section, (path, command) in zip(sections, commands, strict=True):
        assert section.startswith(" ".join(path))
        flags = {flag for flag in flags_of(command) if flag.startswith("--")}
        assert flags - set(re.findall(r"--[\w-]+", section)) == {"--help"}


PROJECT = {
    "OWNERS": "approvers:\n  - leads",
    "OWNERS_ALIASES": "aliases:\n  leads:\n    - ana",
    "src/net/OWNERS": "filters:\n  '\\.go$':\n    approvers: [gus]",
    ".github/pacegate.yaml": "jobs: {resnet50: {benchmark: python bench.py, budget: 1s}}",
    "bench.py": "import pacegate_bench; pacegate_bench.report('throughput', 4150, unit='images/s', better='higher')",
    ".prow.yaml": "presubmits: [{name: unit, always_run: true, spec: {containers: [{image: go, command: [make]}]}}]",
    "signers.csv": "login\nana",
    "config/rehearsal.yaml": (ROOT / "config/rehearsal.yaml").read_text(),
}


@pytest.fixture
def shell(tmp_path):
    """Run a shell script in a checkout that has the files that the examples name."""
    project = write_files(tmp_path / "project", PROJECT)
    write_files(tmp_path, {"prow-config/plugins.yaml": "plugins: {acme/rocket: {plugins: [approve, lgtm]}}"})
    environment = clean_environment(
        PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        PACEGATE_DATA_DIR=str(tmp_path / "data"),
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
        GIT_CONFIG_GLOBAL=os.devnull,
    )

    def run(script):
        done = subprocess.run(["bash", "-ec", script], cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    run("git init -qb main; git add .; git -c user.name=Ana -c user.email=ana@example.test commit -qm Start")
    return run


# Set-up and clean-up that some examples assume.
BEFORE = {"pacegate restore": "rm -r $PACEGATE_DATA_DIR", "pacegate import": "mv .github/pacegate.yaml kept.yaml"}
AFTER = {"pacegate import": "mv kept.yaml .github/pacegate.yaml"}


@pytest.mark.long
def test_the_command_lines_that_need_no_github_run(shell):
    pages = (page for page in REFERENCE if page.name != "tutorial.md")  # test_tutorial.py runs that one
    lines = (line for page in pages for block in page.blocks("sh") for line in block.splitlines())
    examples = dict.fromkeys(line.partition("  #")[0].strip() for line in lines if line.startswith(RUN_ALONE))
    script = ["pacegate migrate"]
    for line in examples:
        call = " ".join(line.split()[:2])
        script += filter(None, (BEFORE.get(call), line, AFTER.get(call)))

    said = shell(shlex.join(["python", "-P", str(ROOT / "tests/support/command_lines.py"), *script]))
    assert len(examples) >= 14
    for words in ("**PASS**", "Thresholds for this device", "1 new, 0 already", "Restored", "BUILD PASSED", "h200\t"):
        assert words in said


@pytest.mark.long
def test_what_a_console_example_shows_is_what_is_printed(shell):
    examples = [block for page in REFERENCE for block in page.blocks("console")]
    assert examples
    for example in examples:
        command, _, shown = example.partition("\n")
        assert shell(command.removeprefix("$ ")).startswith(shown)


@pytest.mark.long
def test_the_benchmark_example_reports_its_metrics():
    example, *_ = PAGES["writing-benchmarks.md"].blocks("python")
    loader = "import numpy\nloader = [(numpy.zeros((8, 3)), numpy.zeros(8))]"
    script = f"{loader}\ndef train_step(images, labels): ...\ndef evaluate(): return 76.1\n{example}"
    environment = clean_environment(PYTHONPATH=str(ROOT / "runners/kit"))
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert [(each.name, each.unit) for each in read_output(output, Hints()).metrics] == [
        ("throughput", "images/s"),
        ("top1", "%"),
    ]


def test_the_example_of_pacegates_own_line_is_read():
    (example,) = (block for block in PAGES["results.md"].blocks("") if block.startswith("PACEGATE_METRIC"))
    assert [(each.name, each.value) for each in read_output(example, Hints()).metrics] == [("throughput", 4150.2)]
