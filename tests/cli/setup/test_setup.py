"""The App's manifest, the saving of its secrets, and the settings file."""

import json
import os
import re
import tempfile
from datetime import UTC, datetime

import pytest
import requests
from typer.testing import CliRunner

from pacegate.cli import app
from pacegate.playground.github.sign_in import VISITOR_COOKIE
from pacegate.playground.world import Setup, open_world
from pacegate.setup.addresses import api_root, is_unreachable
from pacegate.setup.save_credentials import save_secrets
from pacegate_bot.github import webhooks
from pacegate_bot.model.permissions import EVERYTHING, events_of
from pacegate_bot.settings.service import SettingsError, from_environment
from tests.support.tools import ROOT


@pytest.fixture
def world(tmp_path, monkeypatch):
    with open_world(Setup(people={"ana": "write"}), tmp_path, lambda: datetime.now(UTC)) as world:
        monkeypatch.setenv("PACEGATE_GITHUB_URL", world.hub.api_url)
        monkeypatch.setenv("PACEGATE_SETTINGS_FILE", str(tmp_path / "config/settings.env"))
        yield world


def setup(arguments):
    return CliRunner().invoke(app, f"setup {arguments}")


def test_the_manifest_in_config_the_docs_and_the_webhook_follow_the_one_table(world):
    printed = setup("--org acme --public-url https://pacegate.example.org --merge --print-manifest").stdout
    assert printed == (ROOT / "config/app-manifest.json").read_text()
    rows = (f"| {each} | {each.purpose} | {', '.join(f'`{event}`' for event in each.events)} |" for each in EVERYTHING)
    assert "\n".join(["|---|---|---|", *rows, "\n"]) in (ROOT / "docs/operations/setup.md").read_text()
    read = webhooks._SUBJECT_EVENTS | webhooks._CHECK_EVENTS | webhooks._ACCESS_EVENTS | webhooks._PROTECTION_EVENTS
    assert read <= set(events_of(EVERYTHING))


@pytest.mark.long
def test_a_persons_app_is_finished_by_its_code_once_and_never_overwritten(world, tmp_path, monkeypatch):
    manifest = json.loads(setup("--user ana --print-manifest").stdout) | {"redirect_url": world.hub.url}
    assert "members" not in manifest["default_permissions"]
    form, url = {"manifest": json.dumps(manifest), "name": "Mine"}, f"{world.hub.url}/settings/apps/new"
    back = requests.post(url, form, cookies={VISITOR_COOKIE: "ana"}, allow_redirects=False, timeout=30)
    finish = f"--user ana --code {re.search('code=([0-9a-f]+)', back.headers['Location'])[1]}"

    assert "Created mine" in setup(finish).stdout
    settings = from_environment()
    assert (settings.app_id, settings.owners, settings.poll) == (str(world.hub.app.id), "ana", True)
    assert "exists already" in setup(finish).stderr
    monkeypatch.setenv("PACEGATE_SETTINGS_FILE", str(tmp_path / "other.env"))
    assert "it was used" in setup(finish).stderr
    for arguments, complaint in {
        "": "either --org",
        "--org a/b": "--org:",
        "--org a --public-url ftp://x": "https://",
    }.items():
        refused = setup(arguments)
        assert (refused.exit_code, complaint in refused.stderr) == (2, True)


def test_secrets_that_cannot_go_where_they_belong_are_saved_privately_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (taken := tmp_path / "settings.env").write_text("earlier")
    for path in (taken, tmp_path / "gone/settings.env"):
        kept = save_secrets(path, "secret")
        assert (kept != path, kept.read_text(), kept.stat().st_mode & 0o777) == (True, "secret", 0o600)
    assert taken.read_text() == "earlier"


def test_the_environment_wins_over_the_file_and_errors_name_their_source(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path), "PORT": "2"})
    (file := tmp_path / "pacegate/settings.env").parent.mkdir()
    file.write_text("# Mine\nPORT=1\nDATABASE_URL='postgres://a:$b@/c'\nPACEGATE_APP_ID=7\nHTTPS_PROXY=x\n")
    settings = from_environment()
    assert (settings.port, settings.database, settings.app_id) == (2, "postgres://a:$b@/c", "7")
    os.environ["PACEGATE_GITHUB_TOKEN"] = "token"
    assert from_environment().app_id is None
    for text, complaint in {"A=1\n\nB='open\n": r"env:3: expected", "PACEGATE_POLL=x": "PACEGATE_POLL in /"}.items():
        file.write_text(text)
        with pytest.raises(SettingsError, match=complaint):
            from_environment()
    os.environ["PACEGATE_SETTINGS_FILE"] = os.devnull
    assert not from_environment().poll
    os.environ["PACEGATE_SETTINGS_FILE"] = str(tmp_path / "missing")
    with pytest.raises(SettingsError, match="cannot be read"):
        from_environment()


def test_addresses_are_read_as_people_give_them():
    public, own = "https://api.github.com", "https://git.example.org/api/v3"
    assert [api_root(each) for each in ("github.com", "git.example.org", f"{own}/")] == [public, own, own]
    cases = ("http://localhost:8000", public), ("http://10.0.0.1", public), ("http://10.0.0.1", own), (own, public)
    assert [is_unreachable(*each) for each in cases] == [True, True, False, False]
