"""docs/operations/setup.md, followed command by command, with real processes and a real browser."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.state import Rules
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.clock import system_clock
from tests.support.browser import be_on_github
from tests.support.scene import PEOPLE
from tests.support.tools import ROOT, clean_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.long


class Terminal:
    def __init__(self, stack, folder, **variables):
        self.stack, self.folder, self.logs = stack, folder, []
        kept = {
            name: value for name, value in clean_environment().items() if not re.match("XDG_|.*_SETTINGS_FILE", name)
        }
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = kept | {"HOME": str(folder), "PATH": path, **variables}

    def start(self, script, cwd=None, sockets=()):
        """The last line takes the shell's place, so that it can be stopped."""
        *before, last = script.strip().splitlines()
        self.logs.append(log := self.folder / f"{len(self.logs)}.log")
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "pass_fds": sockets}
            command = ["bash", "-ec", "\n".join([*before, f"exec {last}"])]
            process = subprocess.Popen(command, cwd=cwd or self.folder, env=self.environment, **streams)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        return process

    def run(self, script, cwd=None):
        assert self.start(script, cwd).wait(timeout=120) == 0, self.said()
        return self.logs[-1].read_text()

    def said(self):
        return "\n".join(log.read_text() for log in self.logs)


@pytest.mark.parametrize("polls", [False, True], ids=["webhooks", "polling"])
def test_from_an_empty_directory_to_an_answered_lgtm_and_a_finished_build(tmp_path, page, polls):
    setup = Setup(people=PEOPLE, members=["ana"], files={"Makefile": "test:\n\ttrue\n"}, enterprise=polls)
    with open_world(setup, tmp_path, system_clock) as world, ExitStack() as stack:
        hub, listener = world.hub, stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        hub.app, url = None, f"http://127.0.0.1:{listener.getsockname()[1]}"
        text = (ROOT / "docs/operations/setup.md").read_text().replace("acme", "playground")
        text = re.sub(r"https://pacegate\.example\.org|http://127\.0\.0\.1:8000", url, text)
        with_webhooks, by_polling, serve, init, runner, doctor = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
        (home := tmp_path / "home").mkdir()
        variables = {"PACEGATE_GITHUB_URL": hub.api_url, "PACEGATE_POLL_EVERY": "1s"}
        terminal = Terminal(stack, home, **variables)

        creating = terminal.start(by_polling if polls else with_webhooks)
        address = eventually(lambda: re.search(r"http://\S+state=\S+", terminal.said()), terminal.said)[0]
        for path in ("", "created"):
            forged = requests.get(f"{address.partition('?')[0]}{path}?state=other&code=1", timeout=30)
            assert forged.status_code == 403
        be_on_github(page, hub, "ana")
        page.goto(address)
        for step in ("Continue to GitHub", "Create GitHub App for playground", "Install it on playground"):
            page.get_by_text(step).click()
        page.get_by_role("button", name="Install").click()
        page.get_by_text("was installed").wait_for()
        assert creating.wait(timeout=60) == 0
        [stored] = (home / ".config/pacegate").iterdir()
        assert stored.stat().st_mode & 0o777 == 0o600
        assert "PACEGATE_OWNERS='playground'" in stored.read_text()
        assert hub.app.permissions["contents"] == "read"
        assert (hub.hooks.url, hub.app.callback_urls) == (
            (None, []) if polls else (f"{url}/webhook", [f"{url}/auth/callback"])
        )

        terminal.start(f"{serve.strip()} --bind fd://{listener.fileno()}", sockets=[listener.fileno()])
        remote = f"{hub.url}/playground/project.git".replace("://", f"://ana:{hub.personal_token('ana')}@")
        (home / ".gitconfig").write_text("[user]\nname = Ana\nemail = ana@users.noreply.github.com\n")
        terminal.run(f"git clone -q {remote} project\ngit -C project commit -q --allow-empty -m Mine")
        assert "approvers: ana" in terminal.run(init, home / "project")
        listener.close()
        requests.get(f"{url}/healthz", timeout=120).raise_for_status()
        terminal.start(f"{runner.strip()} --cpu --containers none")
        world.repository.protection.append(Rules(ruleset=True, checks={"pacegate": "pacegate-playground"}))

        def until(condition):
            eventually(lambda: (hub.hooks.deliver_all(), condition())[1], terminal.said)

        with hub.lock:
            pull = world.branches.open_pull(hub.account("ana"), Edit({"x": "y"}), "Fix")
        until(lambda: any("BUILD PASSED" in each.body for each in pull.issue.comments))
        until(lambda: hub.now() > pull.issue.comments[0].created_at)  # an lgtm must come after the head was seen
        with hub.lock:
            pull.comment(hub.account("bo"), "/lgtm")
        until(lambda: "lgtm" in [each.name for each in pull.issue.labels])

        report = terminal.run(doctor)
        assert set(re.findall(r"^warn +(\w+)", report, re.MULTILINE)) <= {"sandbox"}
        assert "main requires `pacegate` from the App" in report
        assert ("the latest arrived" in report) != polls
        for secret in ("PRIVATE KEY", hub.app.client_secret, hub.hooks.secret or "pgr_"):
            assert secret not in terminal.said()
