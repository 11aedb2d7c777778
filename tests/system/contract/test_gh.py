"""GitHub's own command-line client plays the people, so the stand-in is read by code that was not written for it."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.state import Rules
from pacegate.playground.loopback import serving
from tests.support.scene import configured
from tests.support.tools import long_where, require
from tests.system.contract.published import TOOLS

GH = TOOLS / "bin/gh"

pytestmark = long_where(GH.exists())


@pytest.fixture
def scene(make_scene):
    require(GH.exists(), "gh, which `make github-tools` installs")
    files = configured(jobs={"unit": {"run": "test -f src/x.py"}}, merge={"method": "squash"})
    protection = [Rules(checks={"pacegate": "pacegate"})]
    return make_scene(files, enterprise=True, private=True, labels=["bug"], protection=protection)


@pytest.fixture
def gh(scene):
    """It talks to a socket of ours whatever the host's name, and has no settings or tokens but these."""
    with tempfile.TemporaryDirectory() as home, serving(scene.world.site, socket_file=f"{home}/api"):
        Path(home, "config.yml").write_text(f"version: 1\nhttp_unix_socket: {home}/api\n")
        quiet = {"GH_TELEMETRY": "0", "GH_NO_UPDATE_NOTIFIER": "1", "HOME": home, "GH_CONFIG_DIR": home}
        place = {"PATH": "/usr/bin:/bin", "GH_HOST": "github.test", "GH_REPO": scene.world.repository.full_name}

        def run(login, *arguments, status=0):
            scene.tick()
            environment = quiet | place | {"GH_ENTERPRISE_TOKEN": scene.hub.personal_token(login)}
            done = subprocess.run(
                [GH, *arguments], cwd=home, env=environment, capture_output=True, text=True, timeout=100
            )
            assert done.returncode == status, done.stderr
            scene.settle()
            return done.stdout + done.stderr

        yield run


def test_people_with_gh_take_a_pull_request_from_opened_to_merged(scene, gh):
    def view(*fields):
        return json.loads(gh("rita", "pr", "view", "1", "--json", ",".join(fields)))

    def labels():
        return {each["name"] for each in view("labels")["labels"]}

    def checks(*options, status=0):
        return dict(
            row.split("\t")[:2] for row in gh("rita", "pr", "checks", "1", *options, status=status).splitlines()
        )

    scene.act(scene.world.branches.land, "cy", Edit({"src/x.py": "x = 1\n"}), "fix")
    assert gh("cy", "pr", "create", "--head", "fix", "--title", "Add x", "--body", "/hold").strip().endswith("/pull/1")
    (notice,) = (each for each in view("comments")["comments"] if "APPROVALNOTIFIER" in each["body"])
    assert (notice["author"]["login"], "NOT APPROVED" in notice["body"]) == ("pacegate", True)
    assert labels() == {"do-not-merge/hold"}
    assert checks(status=8) == {"pacegate": "pending", "pacegate/unit": "pending"}

    assert "Could not resolve to a Repository" in gh("zed", "pr", "comment", "1", "--body", "/lgtm", status=1)
    assert "your own pull request" in gh("cy", "pr", "review", "1", "--approve", status=1)
    scene.run_jobs = True
    gh("bo", "pr", "edit", "1", "--add-label", "bug")
    gh("bo", "pr", "comment", "1", "--body", "/lgtm")
    gh("ana", "pr", "review", "1", "--approve", "--body", "/approve")
    assert labels() == {"approved", "bug", "do-not-merge/hold", "lgtm"}
    assert checks(status=8) == {"pacegate": "pending", "pacegate/unit": "pass"}

    gh("cy", "api", "repos/{owner}/{repo}/issues/1/comments", "--raw-field", "body=/hold cancel")
    assert checks("--required") == {"pacegate": "pass"}
    tip = scene.world.repository.branches["main"]
    assert view("state", "mergeCommit") == {"state": "MERGED", "mergeCommit": {"oid": tip}}
    shown = dict(row.split(":\t", 1) for row in gh("rita", "pr", "view", "1").splitlines() if ":\t" in row)
    assert (shown["state"], shown["additions"], shown["labels"]) == ("MERGED", "1", "approved, bug, lgtm")
    assert "ana (Approved)" in shown["reviewers"]
