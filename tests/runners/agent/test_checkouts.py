"""What a checkout holds, on a runner and in `pacegate compare`."""

import pytest
from typer.testing import CliRunner

from pacegate.cli import app
from pacegate.local.repository import LocalRepository
from pacegate_runner.git import Git
from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace.checkout import Checkouts
from pacegate_runner.workspace.process import Watchdog
from tests.support.tools import write_files

# For each attribute: a file as it was stored before the attribute was set, as it is stored after, and as checked out.
CONVERSIONS = {
    "text eol=crlf": (b"one\r\n", b"two\n", b"two\r\n"),
    "text=auto eol=crlf": (b"one\r\nmixed\n", b"two\n", b"two\r\n"),
    "text": (b"one\r\n", b"two\n", b"two\n"),
    "crlf": (b"one\r\n", b"two\n", b"two\n"),
    "ident": (b"$Id: 123 $\n", b"two\n", b"two\n"),
    "working-tree-encoding=UTF-16LE-BOM": ("\xe9".encode("utf-16"), b"two\n", "two\n".encode("utf-16")),
    "filter=upper": (b"one\n", b"TWO\n", b"TWO\n"),
}


@pytest.fixture
def git(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    git = Git(project, {"user.name": "Ana", "user.email": "ana@example.org"})
    git("init")
    return git


def commit(git, files):
    """Stores the bytes as they are, as GitHub's editor does."""
    write_files(git.directory, files)
    for name in files:
        git("update-index", "--add", "--cacheinfo", f"100644,{git('hash-object', '-w', '--no-filters', name)},{name}")
    parents = ["-p", tip] if (tip := git("rev-parse", "--quiet", "--verify", "HEAD", also_fine=1)) else []
    git("update-ref", "HEAD", sha := git("commit-tree", *parents, "-m", "Change", git("write-tree")))
    return sha


def check_out(tmp_path, base, head, merge_onto=None):
    (scratch := tmp_path / "scratch").mkdir()
    repository = LocalRepository(scratch)
    commits = (repository.version(name).sha for name in (base, head))
    checkouts = Checkouts(repository.remote, *commits, JobSpec(name="job"), Watchdog(print, 60))
    checkouts.base(scratch / "base")
    checkouts.head(scratch / "head", merge_onto)
    return Git(scratch / "base"), Git(scratch / "head")


def test_compare_gives_both_sides_the_tags_and_the_working_tree_too(git, tmp_path):
    commit(git, {"a": "1"})
    git("tag", "v1.0")
    commit(git, {"a": "2"})
    git("tag", "--annotate", "--message=Release", "v2.0")
    write_files(git.directory, {"a": "3"})
    base, head = check_out(tmp_path, "v1.0", ".")

    assert base("describe", "--tags", "--dirty") == "v1.0"
    assert head("describe", "--dirty").startswith("v2.0-1-g")
    assert not head("describe", "--dirty").endswith("dirty")


@pytest.mark.parametrize("attribute", CONVERSIONS)
def test_a_file_that_git_would_convert_is_merged_and_then_converted(git, tmp_path, attribute):
    before, after, checked_out = CONVERSIONS[attribute]
    base = commit(git, {".gitattributes": f"file {attribute}\n", "file": before})
    head = commit(git, {"file": after})
    _, merged = check_out(tmp_path, base, head, "main")

    assert (merged.directory / "file").read_bytes() == checked_out
    assert merged("rev-parse", "HEAD^{tree}") == git("rev-parse", f"{head}^{{tree}}")
    assert merged("status", "--porcelain") == ""


@pytest.mark.parametrize("attribute", CONVERSIONS)
def test_the_working_tree_changes_no_file_that_its_user_left_alone(git, tmp_path, attribute):
    before, after, _ = CONVERSIONS[attribute]
    git("config", "filter.upper.clean", "tr a-z A-Z")
    git("config", "core.safecrlf", "true")
    start = commit(git, {".gitattributes": f"file {attribute}\n", "file": before, "edited": "1", "script": ""})
    base = commit(git, {"file": after})
    git("update-ref", "HEAD", start)
    write_files(git.directory, {"file": before, "edited": "2"})
    (git.directory / "script").chmod(0o755)
    _, merged = check_out(tmp_path, base, ".", "main")

    assert merged("diff", "--name-only", base, "HEAD").split() == ["edited", "script"]


def test_a_rehearsal_of_a_repository_has_its_version_tag(git, tmp_path):
    commit(git, {".github/pacegate.yaml": "jobs: {unit: {run: 'git describe | grep ^v2.0-'}}"})
    git("tag", "v2.0")
    script = "{people: {ana: write}, steps: [{who: ana, open: {files: {a: b}}}, {expect: {says: BUILD PASSED}}]}"
    done = CliRunner().invoke(
        app, ["rehearse", "--repo", ".", str(write_files(tmp_path, {"s.yaml": script}) / "s.yaml")]
    )
    assert done.exit_code == 0, done.output


def test_a_merge_driver_that_git_has_built_in_still_applies(git, tmp_path):
    start = commit(git, {".gitattributes": "news merge=union\n", "news": "old\n"})
    base = commit(git, {"news": "old\nbase\n"})
    git("update-ref", "HEAD", start)
    head = commit(git, {"news": "old\nhead\n"})

    assert (check_out(tmp_path, base, head, "main")[1].directory / "news").read_text() == "old\nbase\nhead\n"
