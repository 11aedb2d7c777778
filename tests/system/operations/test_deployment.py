"""The Procfile and the files in config/, each with the real program that reads it or runs it."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import requests
import yaml

from pacegate.playground.github.bare import Edit
from pacegate.playground.processes import child_process, environment_for
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.clock import system_clock
from tests.support.kubernetes import PROGRAMS, control_plane
from tests.support.namespaces import in_own_namespaces
from tests.support.postgres import postgres_server
from tests.support.scene import OWNERS, PEOPLE
from tests.support.tools import ROOT, require
from tests.support.waiting import eventually

pytestmark = pytest.mark.long

PROCFILE = dict(line.split(": ") for line in (ROOT / "Procfile").read_text().splitlines())


def is_ready(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/readyz", timeout=90).ok


def labels_of(pull):
    return {label.name for label in pull.issue.labels}


@contextmanager
def dyno(kind, variables, folder):
    """One of the Procfile's lines, on a disk that is gone afterwards."""
    (disk := folder / f"{kind}-disk").mkdir()
    with (folder / "platform.log").open("a") as log:
        command = ["sh", "-c", f"exec {PROCFILE[kind]}"]
        process = subprocess.Popen(command, env=variables | {"TMPDIR": str(disk)}, cwd=disk, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(timeout=60)
        shutil.rmtree(disk)


@in_own_namespaces()
def test_the_procfile_loses_nothing_with_its_disk(tmp_path):
    setup, url = Setup(people=PEOPLE, files=OWNERS), "http://127.0.0.1:5123"
    with postgres_server() as postgres, open_world(setup, tmp_path, system_clock) as world:
        hub, log = world.hub, tmp_path / "platform.log"
        hub.hooks.url = f"{url}/webhook"
        variables = {f"PACEGATE_{name.upper()}": text.replace("\n", "\\n") for name, text in world.settings.items()}
        del variables["PACEGATE_DATA_DIR"]
        variables |= {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": os.devnull,
            "PORT": "5123",
            "DATABASE_URL": f"postgres://pacegate:hunter2@/postgres?host={postgres}",
        }
        with dyno("release", variables, tmp_path) as release:
            assert release.wait(timeout=90) == 0, log.read_text()
        with dyno("web", variables, tmp_path) as web:
            with dyno("worker", variables, tmp_path) as worker:
                eventually(lambda: is_ready(url), log.read_text)
                with hub.lock:
                    pull = world.branches.open_pull(hub.account("zed"), Edit({"x": "y"}), "Fix")
                    pull.comment(hub.account("ana"), "/approve")
                hub.hooks.deliver_all()
                eventually(lambda: "approved" in labels_of(pull), log.read_text)
            command = pull.comment(hub.account("bo"), "/hold")
            with hub.hooks.held():  # now only the stored webhook knows of it
                pull.erase(hub.account("bo"), command)
            hub.hooks.deliver_all()
            assert "\npacegate_passes_due 0.0" not in requests.get(f"{url}/metrics", timeout=90).text
        with dyno("worker", variables, tmp_path):
            eventually(lambda: "do-not-merge/hold" in labels_of(pull), log.read_text)

    assert "approved" in labels_of(pull)
    assert sum("APPROVALNOTIFIER" in each.body for each in pull.issue.comments) == 1
    assert (web.returncode, worker.returncode) == (0, 0)
    assert any(
        "Listening at: http://0.0.0.0:5123" in json.loads(line)["event"] for line in log.read_text().splitlines()
    )


def test_the_webhook_secret_changes_behind_a_held_socket_and_no_webhook_is_refused(tmp_path):
    with ExitStack() as stack:
        world = stack.enter_context(open_world(Setup(people=PEOPLE, files=OWNERS), tmp_path, system_clock))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))  # as pacegate.socket does
        hub, url, old = world.hub, f"http://127.0.0.1:{listener.getsockname()[1]}", world.hub.hooks.secret
        hub.hooks.url = f"{url}/webhook"

        @contextmanager
        def serving(**changes):
            variables = environment_for(world) | {"PACEGATE_WEBHOOK_SECRET": "the-new-one", **changes}
            arguments = ["serve", f"--bind=fd://{listener.fileno()}"]
            with child_process("service", arguments, variables, tmp_path, [listener.fileno()]) as child:
                assert is_ready(url)  # asked before it has started, and kept waiting
                yield
            assert child.process.returncode == 0

        def answer_with(secret, text):
            hub.hooks.secret = secret
            with hub.lock:
                pull.comment(hub.account("ana"), text)
                comment = hub.hooks.waiting.pop()
            hub.hooks.deliver(comment)
            return hub.hooks.delivered[-1][1]

        pull = world.branches.open_pull(hub.account("zed"), Edit({"x": "y"}), "Fix")
        with serving(PACEGATE_PREVIOUS_WEBHOOK_SECRET=old):
            assert (answer_with(old, "/hold"), answer_with("the-new-one", "Thanks")) == (202, 202)
        with serving():
            assert (answer_with(old, "Hello"), answer_with("the-new-one", "/approve")) == (401, 202)
            eventually(lambda: {"approved", "do-not-merge/hold"} <= labels_of(pull))


def test_systemd_accepts_the_units_and_finds_the_service_well_confined(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    units = [tmp_path / name for name in ("pacegate.service", "pacegate.socket", "pacegate-runner.service")]
    for unit in units:
        text = (ROOT / "config" / unit.name).read_text()
        unit.write_text(text.replace("/opt/pacegate/bin", str(Path(sys.executable).parent)))

    verdict = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (verdict.returncode, [line for line in verdict.stderr.splitlines() if "pacegate" in line]) == (0, [])
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", units[0]], check=True)


@in_own_namespaces(*PROGRAMS)
def test_kubernetes_accepts_the_manifests_and_their_pods_as_restricted(tmp_path, monkeypatch):
    namespace, *things = yaml.safe_load_all((ROOT / "config/kubernetes-service.yaml").read_text())
    with control_plane(tmp_path, monkeypatch) as plane:

        def try_out(group, kind, thing):
            return plane.call("POST", f"/{group}/namespaces/pacegate/{kind}?dryRun=All&fieldValidation=Strict", thing)

        plane.apply(namespace)
        eventually(lambda: plane.all("/api/v1/namespaces/pacegate/serviceaccounts"))
        *deployments, service = things
        for deployment, part in zip(deployments, ("web", "worker"), strict=True):
            template = try_out("apis/apps/v1", "deployments", deployment)["spec"]["template"]
            pod = try_out("api/v1", "pods", {"metadata": {"name": part}, "spec": template["spec"]})["spec"]
            assert [each["args"] for each in (*pod["initContainers"], *pod["containers"])] == [["migrate"], [part]]
        selector = try_out("api/v1", "services", service)["spec"]["selector"]
        assert selector == deployments[0]["spec"]["template"]["metadata"]["labels"]
