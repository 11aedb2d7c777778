"""Documented Slurm and Kubernetes responses that a test cluster cannot be made to give."""

import json
import ssl
import threading
from contextlib import closing

import pytest
import trustme
from werkzeug import Request, Response
from werkzeug.serving import make_server

from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.launchers.cluster import OUT_OF_MEMORY, Alive, Lost, Names
from pacegate_runner.launchers.kubernetes import pod_status
from pacegate_runner.launchers.kubernetes.api import Api
from pacegate_runner.launchers.slurm import Slurm
from tests.support.tools import write_files

NAME = Names("test").name(ClaimedJob(1, 1))


@pytest.fixture
def allocations(tmp_path, monkeypatch):
    """Lists the allocations, with a shell command in place of squeue."""

    def run(command):
        (write_files(tmp_path, {"squeue": f"#!/bin/sh\n{command}"}) / "squeue").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        return Slurm(Names("test"), tmp_path).allocations()[ClaimedJob(1, 1)]

    return run


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["STOPPED|None"], Lost("Slurm pre-empted it", is_preempted=True)),
        (["RESV_DEL_HOLD|ReservationDeleted"], Lost("Slurm put it on hold (RESV_DEL_HOLD)")),
        (["PENDING|Priority", "REVOKED|None"], Alive("Slurm to start it (Priority)")),
        *(
            ([f"PENDING|{reason}"], Lost(f"Slurm would never have started it ({reason})"))
            for reason in ("QOSMinGRES", "AssocMaxGRESPerNode", "QOSMaxWallDurationPerJobLimit", "AccountNotAllowed")
        ),
        *(
            ([f"PENDING|{reason}"], Alive(f"Slurm to start it ({reason})"))
            for reason in ("QOSMaxNodePerUserLimit", "MaxGRESPerAccount", "AssocGrpGRES", "PartitionNodeLimit")
        ),
    ],
)
def test_slurms_states_and_reasons(allocations, rows, expected):
    assert allocations("\n".join(f"echo '{NAME}|{row}|gpu|N/A'" for row in rows)) == expected


def test_the_allocation_that_a_launcher_is_in_is_kept_from_slurms_commands(allocations, monkeypatch):
    for name in ("SLURM_MEM_PER_CPU", "SBATCH_WAIT", "SLURM_CONF", "SBATCH_ACCOUNT"):
        monkeypatch.setenv(name, name)
    said = "$SLURM_MEM_PER_CPU$SBATCH_WAIT$SLURM_CONF $SBATCH_ACCOUNT"
    assert allocations(f'echo "{NAME}|PENDING|{said}|gpu|N/A"') == Alive(
        "Slurm to start it (SLURM_CONF SBATCH_ACCOUNT)"
    )


@pytest.mark.long
def test_an_api_server_is_known_by_the_name_in_kubeconfig_and_gets_its_token(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("api.example.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    echo = Request.application(lambda request: Response(json.dumps({"items": [request.headers["Authorization"]]})))
    server = make_server("127.0.0.1", 0, echo, ssl_context=tls)
    cluster = {"server": f"https://127.0.0.1:{server.port}", "tls-server-name": "api.example.test"}
    config = {
        "clusters": [{"name": "it", "cluster": cluster | {"certificate-authority": str(tmp_path / "ca.pem")}}],
        "users": [{"name": "it", "user": {"token": "ours"}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "current-context": "it",
    }
    write_files(tmp_path, {"KUBECONFIG": json.dumps(config), "NETRC": "default login me password other"})
    for name in ("KUBECONFIG", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / name))

    with closing(server.socket):
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert Api().find("pods") == ["Bearer ours"]


def disrupted(reason):
    return {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": reason}]}


def runner_is(**state):
    return {"containerStatuses": [{"name": "runner", "image": "x", "state": state}]}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (disrupted("PreemptionByScheduler"), Lost("Kubernetes pre-empted it", is_preempted=True)),
        (disrupted("DeletionByTaintManager") | runner_is(running={}), Lost("its Kubernetes node failed")),
        (runner_is(terminated={"exitCode": 137, "reason": "OOMKilled"}), OUT_OF_MEMORY),
        (
            runner_is(terminated={"exitCode": 2, "message": "starting\nno route to host\n"}),
            Lost("the container runner ended with status 2, and said: no route to host"),
        ),
        (
            {"phase": "Failed", "reason": "Evicted", "message": "too much storage"},
            Lost("its node ended it (Evicted): too much storage"),
        ),
        (
            runner_is(terminated={"exitCode": 137, "reason": "OOMKilled"})
            | {"initContainerStatuses": [{"name": "sidecar", "state": {"terminated": {"exitCode": 143}}}]},
            OUT_OF_MEMORY,
        ),
        (
            runner_is(waiting={"reason": "ImageInspectError"}),
            Lost("the image x could not be pulled: ImageInspectError"),
        ),
        (runner_is(waiting={"reason": "ContainerCreating"}), Alive("its pod to start")),
    ],
)
def test_what_only_a_real_node_says_of_a_pod(status, expected):
    pod = {"metadata": {}, "spec": {"nodeName": "node1"}, "status": {"phase": "Running"} | status}
    assert pod_status.of_pod(pod) == expected
