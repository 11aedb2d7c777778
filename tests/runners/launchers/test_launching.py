"""Launcher failures that a real cluster cannot produce on demand, tested with an in-memory cluster."""

import sys
import threading
from contextlib import closing

import pytest

from pacegate_runner.agent.client import Client
from pacegate_runner.agent.resources import JobResources
from pacegate_runner.launchers import one_job
from pacegate_runner.launchers.cluster import OUT_OF_MEMORY, WITHOUT_GPUS, Alive, ClusterError, Names, NodeKind
from pacegate_runner.launchers.launcher import Launcher
from pacegate_runner.launchers.one_job import OneJob
from pacegate_runner.protocol import Offer
from pacegate_runner.workspace import bubblewrap
from pacegate_runner.workspace.isolation import NO_ENGINE
from tests.support.fleet import Fleet
from tests.support.tools import write_files


class Listed:
    title, names = "The cluster", Names("test")

    def __init__(self):
        self.states, self.requests, self.is_down = {}, [], False

    def submit(self, request):
        self.requests.append(request)
        self.states[request.handoff.claim] = Alive()
        self.allocations()  # it takes the job even when its answer is lost

    def allocations(self):
        if self.is_down:
            raise ClusterError("timed out")
        return dict(self.states)

    def remove(self, claim):
        self.allocations()
        self.states.pop(claim, None)


@pytest.fixture
def launch(make_scene, tmp_path, monkeypatch):
    monkeypatch.setattr(one_job, "_DOUBT_SECONDS", 0)
    cluster, kinds = Listed(), (NodeKind.with_gpus("4xH100"), WITHOUT_GPUS)
    offers = {
        kind: Offer(instance=kind.device.kind, name="farm", device=kind.device, takes_strangers=True) for kind in kinds
    }
    provisions = JobResources(python=sys.executable, engine=NO_ENGINE, work_dir=tmp_path)
    jobs = {"unit": {"run": "false"}, "train": {"run": "true", "runs_on": "H100"}}
    fleet = Fleet(make_scene, tmp_path, jobs)
    with closing(Client(url := fleet.scene.harness.url, fleet.token)) as client:
        options = {"jobs": 1, "poll_seconds": 0, "clock": lambda: fleet.scene.harness.clock.now.timestamp()}
        yield fleet, cluster, Launcher(client, cluster, offers, provisions, server=url, **options)


def runner_for(request, folder):
    return OneJob(write_files(folder, {"orders.json": request.handoff.model_dump_json()}) / "orders.json")


def test_a_launcher_survives_an_unresponsive_cluster_and_never_doubles_a_job(launch, tmp_path):
    fleet, cluster, launcher = launch
    fleet.start("unit")
    cluster.is_down = True
    assert launcher.start_one()
    fleet.shows("unit", "The cluster did not accept it: timed out")
    assert (launcher.check_jobs(), launcher.start_one()) == (0, False)

    (daemon_process,), cluster.is_down = cluster.requests, False
    assert daemon_process.handoff.gpus == 0  # though it was the offer of GPUs that got it
    assert runner_for(daemon_process, tmp_path).run()
    assert fleet.log("unit") == ""
    assert (launcher.check_jobs(), cluster.states) == (0, {})

    assert launcher.start_one()
    cluster.is_down = True
    for _ in range(2):
        fleet.scene.tick(40)
        assert launcher.check_jobs() == 1
    assert fleet.check("unit").status == "in_progress"
    assert len(fleet.scene.store.runners.online()) == 2

    cluster.is_down = False
    launcher.stop_jobs()
    assert (fleet.check("unit").status, cluster.states) == ("queued", {})

    launcher.check_jobs()
    assert launcher.start_one()
    cluster.states.clear()
    launcher.check_jobs()
    fleet.shows("unit", "again: it disappeared from The cluster")

    assert launcher.start_one()
    cluster.states[cluster.requests[-1].handoff.claim] = OUT_OF_MEMORY
    launcher.check_jobs()
    fleet.shows("unit", "Failed: it used more memory")


@pytest.mark.long
def test_a_queued_job_keeps_its_lease_while_the_cluster_hangs(launch):
    fleet, cluster, launcher = launch
    fleet.start("unit")
    allocations = cluster.allocations

    def hanging():
        fleet.outlasts_its_lease("unit")
        return allocations()

    cluster.allocations = hanging  # and with it, submitting
    assert launcher.start_one()
    assert (launcher.check_jobs(), len(cluster.requests)) == (1, 1)


@pytest.mark.long
def test_a_login_in_netrc_does_not_replace_the_token(launch, monkeypatch, tmp_path):
    fleet, _, launcher = launch
    fleet.start("unit")
    monkeypatch.setenv("NETRC", str(write_files(tmp_path, {"netrc": "default login me password other"}) / "netrc"))
    assert launcher.start_one()


def test_a_node_that_lacks_a_sandbox_or_a_gpu_releases_the_job(launch, tmp_path, monkeypatch):
    fleet, cluster, launcher = launch
    monkeypatch.setattr(bubblewrap, "find", lambda: (None, "user namespaces are off"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def run_on_a_node(name):
        fleet.start(name)
        launcher.check_jobs()
        assert launcher.start_one()
        runner_for(cluster.requests[-1], tmp_path).run()
        assert fleet.log(name) == ""

    run_on_a_node("train")
    fleet.shows("train", "found 0 GPUs for a job that needs 1")
    fleet.scene.comment("ana", "/cancel")

    fleet.scene.open("zed")
    fleet.scene.comment("ana", "/ok-to-test")
    run_on_a_node("unit")
    fleet.shows("unit", "had no sandbox for untrusted code: user namespaces are off")


def test_a_command_that_dies_just_before_its_runner_is_told_to_stop_is_not_blamed(launch, tmp_path, monkeypatch):
    fleet, cluster, launcher = launch
    monkeypatch.setattr(one_job, "_DOUBT_SECONDS", 100)
    fleet.start("unit")
    launcher.start_one()
    runner = runner_for(cluster.requests[0], tmp_path)
    running = threading.Thread(target=runner.run)
    running.start()
    fleet.until(lambda: "Failed: the command exited" in fleet.log("unit"))
    runner.stop()
    running.join()

    assert fleet.check("unit").status == "in_progress"  # for the launcher to hand back
