"""The launcher against a real API server and Job controller. They start slowly, so one test has several stages."""

import base64
import json
from contextlib import ExitStack

import psutil

from tests.support.fleet import SECRET, Fleet
from tests.support.kubernetes import NAMESPACE, PROGRAMS, RUNNER_IMAGE, Kubelet, control_plane
from tests.support.namespaces import in_own_namespaces
from tests.support.tools import ROOT, long_where, write_files

pytestmark = long_where((ROOT / ".cache/kubernetes").exists())

TEMPLATE = """
kind: Pod
metadata: {name: ignored, labels: {team: ml}}
spec:
  nodeSelector: {pool: ci}
  containers: [{name: runner, resources: {requests: {cpu: "4"}}}]
"""
JOBS = {
    "unit": {
        "run": "echo gpus=$CUDA_VISIBLE_DEVICES length=${#HF_TOKEN} in=$IMAGE && pause",
        "runs_on": "H100",
        "gpus": 2,
        "memory": "1G",
        "shm": "64M",
        "timeout": "20m",
        "image": "team/torch:2",
        "secrets": ["HF_TOKEN"],
    },
    "lint": {"run": "true"},
    "wide": {"run": "true", "nodes": 2},
}


@in_own_namespaces(*PROGRAMS)
def test_builds_pass_through_kubernetes_despite_failures(make_scene, tmp_path, monkeypatch):
    fleet = Fleet(make_scene, tmp_path, JOBS)
    options = ["--kubernetes", f"--runner-image={RUNNER_IMAGE}", "--cpu", "--gpus=8xH100=NVIDIA-H100", "--jobs=1"]
    options += [f"--pod-template={write_files(tmp_path, {'pod.yaml': TEMPLATE}) / 'pod.yaml'}", "--poll=0.3s"]

    with control_plane(tmp_path / "cluster", monkeypatch) as plane, ExitStack() as stack:
        cluster = Cluster(fleet, plane)
        fleet.start("unit", "wide")
        with fleet.runner(*options) as first:
            pod = the_pod_asks_for_what_the_job_needs(fleet, cluster)
            first.process.kill()
        process = stack.enter_context(fleet.runner(*options)).process
        the_next_launcher_adopts_the_job(fleet, cluster, pod)
        an_evicted_job_starts_again_and_passes(fleet, cluster, pod, psutil.Process(process.pid))
        what_kubernetes_cannot_run_is_explained(fleet, cluster)
        a_cancelled_job_is_deleted(fleet, cluster)
        assert fleet.check("wide").status == "queued"

        process.terminate()
        assert process.wait(timeout=60) == 0


class Cluster:
    def __init__(self, fleet, plane):
        self.plane, self.kubelet = plane, Kubelet(plane)
        self._fleet, self._seen = fleet, set()

    def next_pod(self):
        (pod,) = self._fleet.until(lambda: [pod for pod in self.plane.all("pods") if name_of(pod) not in self._seen])
        self._seen.add(name_of(pod))
        return pod

    def empties(self):
        self._fleet.until(lambda: not any(map(self.plane.all, ("jobs", "secrets", "pods"))))


def name_of(thing):
    return thing["metadata"]["name"]


def the_pod_asks_for_what_the_job_needs(fleet, cluster):
    pod = cluster.next_pod()
    spec, (runner,) = pod["spec"], pod["spec"]["containers"]
    assert (runner["image"], spec["activeDeadlineSeconds"]) == ("team/torch:2", 1800)
    assert runner["resources"]["requests"] == {"cpu": "4", "memory": "1536Mi", "nvidia.com/gpu": "2"}
    assert spec["nodeSelector"] == {"pool": "ci", "nvidia.com/gpu.product": "NVIDIA-H100"}
    assert pod["metadata"]["labels"]["team"] == "ml"
    assert [each["mountPath"] for each in runner["volumeMounts"]] == ["/run/pacegate", "/dev/shm", "/opt/pacegate"]

    (secret,), (job,) = cluster.plane.all("secrets"), cluster.plane.all("jobs")
    handoff = base64.b64decode(secret["data"]["orders.json"]).decode()
    assert SECRET in handoff
    assert fleet.token not in handoff
    assert fleet.secrets_in(json.dumps([job, pod])) == []
    assert secret["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
    return pod


def the_next_launcher_adopts_the_job(fleet, cluster, pod):
    fleet.start("lint")
    why = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
    cluster.kubelet.report(pod, conditions=[{"type": "PodScheduled", "status": "False", "message": why}])
    fleet.shows("unit", f"Waiting for a Kubernetes node ({why})")
    fleet.outlasts_its_lease("unit")
    assert len(cluster.plane.all("jobs")) == 1
    assert fleet.check("lint").status == "queued"  # --jobs=1
    fleet.scene.comment("ana", "/cancel lint")


def an_evicted_job_starts_again_and_passes(fleet, cluster, pod, launcher):
    sandbox = cluster.kubelet.start(pod)
    fleet.pauses("unit")
    assert f"gpus=GPU-a,GPU-b length={len(SECRET)} in=team/torch:2" in fleet.log("unit")

    launcher.suspend()  # so that the pod is gone before it looks
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    cluster.plane.call("POST", f"pods/{name_of(pod)}/eviction", eviction)
    psutil.Process(sandbox.pid).children()[0].terminate()
    assert cluster.kubelet.end(pod, sandbox) == 143
    fleet.until(lambda: not cluster.plane.all("pods"))
    launcher.resume()
    fleet.shows("unit", "again: its pod was pre-empted or evicted")

    pod = cluster.next_pod()
    sandbox = cluster.kubelet.start(pod)
    fleet.finish("unit")
    assert cluster.kubelet.end(pod, sandbox) == 0


def what_kubernetes_cannot_run_is_explained(fleet, cluster):
    fleet.start("lint")
    pod = cluster.next_pod()
    assert (pod["spec"]["containers"][0]["image"], pod["spec"].get("initContainers")) == (RUNNER_IMAGE, None)
    assert {"name": "pacegate-shm", "emptyDir": {"medium": "Memory"}} in pod["spec"]["volumes"]
    assert SECRET not in base64.b64decode(cluster.plane.all("secrets")[0]["data"]["orders.json"]).decode()

    no_image = {"reason": "ErrImagePull", "message": "not found"}
    cluster.kubelet.report_container(pod, "Pending", waiting=no_image)
    fleet.shows("lint", f"again: the image {RUNNER_IMAGE} could not be pulled: not found")

    pod = cluster.next_pod()
    rules = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    cluster.plane.call("PATCH", f"/api/v1/namespaces/{NAMESPACE}", rules)
    cluster.kubelet.report_container(pod, "Pending", waiting=no_image)
    fleet.shows("lint", "failure")
    fleet.shows("lint", "Kubernetes did not accept its pod")
    fleet.shows("lint", "violates PodSecurity")
    cluster.empties()
    cluster.plane.call("PATCH", f"/api/v1/namespaces/{NAMESPACE}", {"metadata": {"labels": None}})


def a_cancelled_job_is_deleted(fleet, cluster):
    fleet.start("lint")
    cluster.next_pod()
    fleet.scene.comment("ana", "/cancel lint")
    cluster.empties()
