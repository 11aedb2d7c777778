"""Jobs in images, on a real Podman. Docker and GPUs are met only as command lines."""

import socket
import subprocess
from pathlib import Path

import pytest
from werkzeug import Request, Response

from pacegate.playground.loopback import serving
from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace.container_engine import ContainerEngine, Image
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.isolation import Grants, Isolation
from pacegate_runner.workspace.mounts import Mount, SandboxConfig
from pacegate_runner.workspace.process import JobProblem, Stopped, Watchdog
from tests.support.podman import BARE, EMPTY, WITH_PYTHON
from tests.support.probes import check_that_the_gate_works, daemon, kill_a_runner_in_mid_job, marked, new_mark
from tests.support.tools import write_files

pytestmark = pytest.mark.long

MB = 2**20


def containers():
    return subprocess.run(["podman", "ps", "--all", "--quiet"], capture_output=True, check=True).stdout.split()


def test_a_job_in_an_image_follows_the_sandboxs_rules(workshop, podman, tmp_path):
    data = write_files(tmp_path / "data, 2:1", {"set": "granted\n", "token": "planted\n"})
    workshop.grant(mounts=(data,), hidden=(data / "token",))
    mark = new_mark()
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = f"(: </dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null && echo reached || echo refused"
        probe = f"""{reach}; cat '{data}/set' '{data}/token'; echo $FROM_IMAGE $SECRET; grep CapEff /proc/self/status
            for place in / '{data}' . /tmp; do test -w "$place" && echo "$place"; done; stat -f -c %b /dev/shm
            python -c 'import sys, pacegate_bench; print(sys.prefix)'; {daemon(mark)} >/dev/null; kill -SEGV $$"""
        keys = {"image": WITH_PYTHON, "shm_bytes": MB, "trusted": True}
        done = workshop.run(probe, setup=reach, variables={"SECRET": "hunter2"}, **keys)

    assert done.lines == [
        *("reached", "refused", "granted", "yes hunter2", "CapEff:\t0000000000000000"),
        *(".", "/tmp", str(MB // 4096), "/pacegate/python"),
    ]
    assert done.problem == "the command was killed by signal 11 (Segmentation fault)"
    assert (marked(mark), containers()) == ([], [])


def test_the_gate_interleaves_in_an_image(workshop, podman, monkeypatch):
    check_that_the_gate_works(workshop, monkeypatch, image=WITH_PYTHON)


def test_an_image_may_lack_bash_and_python_but_not_a_shell_and_its_memory_is_capped(workshop, podman):
    done = workshop.run(
        "cat side; head -c 9M /dev/zero >/dev/shm/x; tail -f side", image=BARE, memory_bytes=8 * MB, shm_bytes=99 * MB
    )
    assert "» The image has no bash, so commands run in sh\n» The image has no Python\nhead\n" in done.log
    assert done.problem == "it used more than its memory limit of 8 MB"

    result = workshop.run("true", image=EMPTY).result
    assert (result.problem, result.is_runners_fault, containers()) == ("its image has no /bin/sh", False, [])


def test_no_container_outlives_a_job_that_is_stopped_or_a_killed_runner(workshop, podman):
    with pytest.raises(Stopped):  # while the engine is still starting it
        workshop.run("true", image=BARE, after_checkout=lambda side: side.watchdog.stop.set())
    assert containers() == []
    assert kill_a_runner_in_mid_job(workshop, JobSpec(name="job", image=BARE)) == []
    assert containers() == []


def test_a_missing_image_is_the_jobs_problem_and_a_failing_registry_the_runners(
    workshop, podman, tmp_path, monkeypatch
):
    @Request.application
    def registry(request):
        unknown = '{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        if "manifests" not in request.path:
            return Response("{}")
        return Response(unknown, 404, mimetype="application/json") if "absent" in request.path else Response("?")

    with serving(registry) as url:
        host = url.removeprefix("http://")
        settings = write_files(tmp_path, {"registries": f'[[registry]]\nlocation = "{host}"\ninsecure = true'})
        monkeypatch.setenv("CONTAINERS_REGISTRIES_CONF", str(settings / "registries"))
        results = [workshop.run("true", image=name).result for name in (f"{host}/absent", f"{host}/bad", "localhost/x")]

    assert [(each.problem, each.is_runners_fault) for each in results] == [
        (f"there is no image {host}/absent, or the runner may not pull it", False),
        (f"the runner could not pull {host}/bad", True),
        ("the runner has no image localhost/x", False),
    ]
    assert Isolation.find(Grants(), "podman").engine == "podman"
    with pytest.raises(JobProblem, match=r"cannot use .*false"):
        Isolation.find(Grants(), "false")


@pytest.mark.parametrize(
    "name", ["--privileged", "", "a b", "oci:x", "dir:5000/x", "docker-archive:x.tar", "docker://x", "/x", "x\n"]
)
def test_a_name_is_never_a_flag_or_a_file(name):
    with pytest.raises(JobProblem, match="is not the name of an image"):
        ContainerEngine("false", True, False).image(name, Watchdog(print, 60))


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        (ContainerEngine("podman", True, False), {"--device=nvidia.com/gpu=GPU-a", "--device=nvidia.com/gpu=GPU-b"}),
        (ContainerEngine("docker", False, False), {'--gpus="device=GPU-a,GPU-b"', "--userns=host"}),
        (ContainerEngine("docker", False, True), {"--user=0:0"}),
    ],
)
def test_each_engine_is_asked_for_the_jobs_gpus_with_its_own_options(engine, expected):
    def words(*gpus):
        config = SandboxConfig([Mount(Path("/a"), Path("/b"))], False, MB, gpus)
        return set(engine.command(Image("id", {}), "name", config, ["/bin/sh"]))

    assert expected <= words(Gpu("GPU-a", "H200"), Gpu("GPU-b", "H200"))
    assert "--env=NVIDIA_VISIBLE_DEVICES=void" in words()
