import json

import pytest
from typer.testing import CliRunner

from pacegate.cli import app

FILES = {
    "OWNERS_ALIASES": "aliases:\n  leads:\n  - Ana\n  - bo",
    "src/OWNERS": "approvers: [leads, sig-gone]\nlabels: [area/Core]",
    "src/net/OWNERS": "filters:\n  '\\.go$':\n    reviewers: [gus]\n    approvers: [leeads]",
    "vault/OWNERS": "options: {no_parent_owners: true, auto_approve_unowned_subfolders: true}\napprovers: [vic]",
    "vault/key": "",
    "tools/a/x.sh": "",
}


@pytest.fixture
def run(tmp_path):
    def invoke(*arguments, files=FILES):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        return CliRunner().invoke(app, ["owners", arguments[0], "--root", str(tmp_path), *arguments[1:]])

    return invoke


def test_who_as_json(run):
    assert json.loads(run("who", "--json", "./src/net/x.c", "vault/new/x").stdout) == {
        "./src/net/x.c": {
            "approvers": ["ana", "bo", "sig-gone"],
            "reviewers": [],
            "labels": ["area/Core"],
            "needs_approval": True,
        },
        "vault/new/x": {"approvers": ["vic"], "reviewers": [], "labels": [], "needs_approval": False},
    }


def test_who_says_where_each_right_comes_from(run):
    rows = [" ".join(line.split()) for line in run("who", "src/net/x.go").stdout.splitlines()]
    assert "ana src/OWNERS:1, as leads (OWNERS_ALIASES:3)" in rows
    assert "gus src/net/OWNERS:3, for \\.go$" in rows


def test_who_fails_only_for_paths_that_depend_on_a_broken_file(run):
    files = {**FILES, "src/OWNERS": "approvers: ["}
    assert run("who", "vault/key", files=files).exit_code == 0
    result = run("who", "src/x", files=files)
    assert (result.exit_code, result.stderr[:13]) == (1, "src/OWNERS:1:")
    assert "is outside" in run("who", "../x").stderr


def test_audit(run, tmp_path):
    result = run("audit")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "OWNERS:1: unowned: 2 files without an approver: OWNERS_ALIASES, tools/",
        "vault/OWNERS:1: single point of failure: 2 files cannot be approved without vic: vault/",
        "src/OWNERS:1: undefined alias: 'sig-gone' is not an alias, so it is read as a login",
        "src/net/OWNERS:4: undefined alias: 'leeads' is not an alias, so it is read as a login; did you mean 'leads'?",
    ]
    (logins := tmp_path / ".git/logins").parent.mkdir()
    logins.write_text("ana\r\n@Vic\r\n")
    found = run("audit", "--collaborators", str(logins)).stdout
    assert "OWNERS_ALIASES:4: no access: 'bo' is neither" in found
    assert "cannot be approved without ana: src/" in found


def test_a_valid_tree_passes_the_audit(run):
    result = run("audit", files={"OWNERS": "approvers: [ana, bo]"})
    assert (result.exit_code, result.stdout) == (0, "Nothing found.\n")
