"""Applies the examples of docs/development/extending.md to a copy of the project, and runs them."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.manual import PAGES
from tests.support.tools import ROOT, clean_environment, write_files

PAGE = PAGES["extending.md"]


def new_files():
    """Each block's first line names its file."""
    return dict(block.removeprefix("# ").split("\n", 1) for block in PAGE.blocks("python", "yaml"))


def edited_files():
    """Each added line follows the line above it."""
    texts = {}
    for path, hunks in re.findall(r"^--- (.*)\n((?:[ +].*\n)+)", "".join(PAGE.blocks("diff")), re.MULTILINE):
        lines = (texts.get(path) or (ROOT / path).read_text()).splitlines()
        for above, added in re.findall(r"^ (.*)\n\+(.*)", hunks, re.MULTILINE):
            assert lines.count(above) == 1, f"{path} no longer has the one line {above!r}"
            lines.insert(lines.index(above) + 1, added)
        texts[path] = "\n".join([*lines, ""])
    return texts


def test_the_examples_edit_only_the_registries_and_the_list_of_sections():
    assert edited_files().keys() == {
        "bot/pacegate_bot/dispatch/registry.py",
        "bot/pacegate_bot/settings/config.py",
        "runners/pacegate_runner/formats/registry.py",
    }
    assert [path for path in new_files() if (ROOT / path).exists()] == []


@pytest.mark.long
def test_the_command_and_the_rule_answer_and_the_format_is_read(tmp_path):
    # Without these source roots, the installed packages would be imported instead of the copy's.
    environment = {**clean_environment(), "PYTHONPATH": f"{tmp_path / 'bot'}:{tmp_path / 'runners'}"}

    def python(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for package in ("bot", "pacegate", "runners"):
        shutil.copytree(ROOT / package, tmp_path / package)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    files = new_files() | edited_files()
    write_files(tmp_path, files)

    said = python("-m", "pacegate", "rehearse", *(path for path in files if path.startswith("tests/rehearsals/")))
    assert ("/reviewers" in said, "needs-changelog" in said) == (True, True)
    assert "1 passed" in python("-m", "pytest", "--disable-plugin-autoload", "tests/runners/formats")
    assert '"for_changes_to"' in python("-m", "pacegate", "schema")
    python("-m", "ruff", "check", *(path for path in files if path.endswith(".py")))
