"""A real, private Kubernetes control plane. It has no node, so the test acts as scheduler and kubelet."""

import base64
import json
import site
import subprocess
import venv
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import nvml
from tests.support.namespaces import daemon
from tests.support.tools import ROOT, write_files
from tests.support.waiting import eventually

_BIN = ROOT / ".cache/kubernetes/bin"
PROGRAMS = (*(str(_BIN / name) for name in ("etcd", "kube-apiserver", "kube-controller-manager")), "bwrap")
NAMESPACE = "pacegate-jobs"
RUNNER_IMAGE = "pacegate-runner"
_SERVER = "https://127.0.0.1:6443"
_ADMIN = "the-admins-token"


class ControlPlane:
    """A client of the Kubernetes API, with an admin's rights."""

    def __init__(self, root):
        self.root = root
        self.certificate = str(root / "certificates/apiserver.crt")
        self._session = requests.Session()

    def call(self, verb, path, body=None):
        if not path.startswith("/"):
            path = f"/{'apis/batch' if path.startswith('jobs') else 'api'}/v1/namespaces/{NAMESPACE}/{path}"
        kind = "merge-patch+json" if verb == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {_ADMIN}", "Content-Type": f"application/{kind}"}
        answer = self._session.request(verb, _SERVER + path, json=body, headers=headers, verify=self.certificate)
        assert answer.ok, answer.text
        return answer.json()

    def all(self, kind):
        return self.call("GET", kind)["items"]

    def apply(self, thing):
        group = "api/v1" if thing["apiVersion"] == "v1" else f"apis/{thing['apiVersion']}"
        place = "" if thing["kind"] == "Namespace" else f"/namespaces/{NAMESPACE}"
        self.call("POST", f"/{group}{place}/{thing['kind'].lower()}s?fieldValidation=Strict", thing)

    def kubeconfig(self, name, token):
        config = {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": NAMESPACE}}],
            "clusters": [{"name": name, "cluster": {"server": _SERVER, "certificate-authority": self.certificate}}],
            "users": [{"name": name, "user": {"token": token}}],
        }
        return write_files(self.root, {f"{name}.yaml": json.dumps(config)}) / f"{name}.yaml"

    def is_ready(self):
        with suppress(AssertionError, OSError):
            return self.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin")
        return False


@contextmanager
def control_plane(root, monkeypatch):
    """Start a control plane with config/kubernetes.yaml applied. KUBECONFIG has only the launcher's rights."""
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    write_files(root, {"key": key, "tokens": f"{_ADMIN},admin,1,system:masters"})
    plane = ControlPlane(root)
    with ExitStack() as stack:

        def start(program, **flags):
            arguments = (f"--{name.replace('_', '-')}={value}" for name, value in flags.items())
            stack.enter_context(daemon(root / f"{program}.log", _BIN / program, *arguments))

        start("etcd", data_dir=root / "etcd")
        start(
            "kube-apiserver",
            etcd_servers="http://127.0.0.1:2379",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            cert_dir=root / "certificates",
            token_auth_file=root / "tokens",
            authorization_mode="RBAC",
            service_account_issuer=_SERVER,
            service_account_key_file=root / "key",
            service_account_signing_key_file=root / "key",
            enable_priority_and_fairness="false",
        )
        eventually(plane.is_ready, (root / "kube-apiserver.log").read_text)
        start(
            "kube-controller-manager",
            kubeconfig=plane.kubeconfig("admin", _ADMIN),
            controllers="job,garbagecollector,serviceaccount",
            leader_elect="false",
            secure_port=0,
        )
        for thing in yaml.safe_load_all((ROOT / "config/kubernetes.yaml").read_text()):
            plane.apply(thing)
        eventually(lambda: len(plane.all("serviceaccounts")) == 2, (root / "kube-controller-manager.log").read_text)
        token = plane.call("POST", "serviceaccounts/launcher/token", {"spec": {}})["status"]["token"]
        monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig("launcher", token)))
        yield plane


class Kubelet:
    """Runs a pod's commands with its volumes. Every image is this machine, and only the runner's has /opt/pacegate."""

    def __init__(self, plane):
        self._plane = plane
        self._prefix = plane.root / "runner-image"
        venv.create(self._prefix, symlinks=True)
        packages = f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n"
        (next(self._prefix.glob("lib/*/site-packages")) / "pacegate.pth").write_text(
            packages + nvml.at_start_up(plane.root)
        )

    def report(self, pod, **status):
        self._plane.call("PATCH", f"pods/{pod['metadata']['name']}/status", {"status": status})

    def report_container(self, pod, phase, **state):
        container = {key: pod["spec"]["containers"][-1][key] for key in ("name", "image")}
        self.report(pod, phase=phase, containerStatuses=[container | {"state": state}])

    def start(self, pod):
        """Bind and start a pod, and return the runner's process."""
        name = pod["metadata"]["name"]
        binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": "node1"}}
        self._plane.call("POST", f"pods/{name}/binding", binding)
        volumes = {each["name"]: self._volume(self._plane.root / name, each) for each in pod["spec"]["volumes"]}
        for container in pod["spec"].get("initContainers", []):
            assert self._run(container, volumes).wait() == 0
        self.report_container(pod, "Running", running={})
        return self._run(pod["spec"]["containers"][-1], volumes)

    def end(self, pod, process):
        """Wait for the runner, report its exit status, and finish deleting the pod."""
        status = process.wait(timeout=120)
        self.report_container(pod, "Failed" if status else "Succeeded", terminated={"exitCode": status})
        self._plane.call("DELETE", f"pods/{pod['metadata']['name']}?gracePeriodSeconds=0")
        return status

    def _volume(self, folder, volume):
        (folder := folder / volume["name"]).mkdir(parents=True)
        if "secret" in volume:
            data = self._plane.call("GET", f"secrets/{volume['secret']['secretName']}")["data"]
            return "--ro-bind", write_files(folder, {name: base64.b64decode(text) for name, text in data.items()})
        return "--bind", folder

    def _run(self, container, volumes):
        mounts = ["--dev-bind", "/", "/", "--tmpfs", "/run", "--tmpfs", "/opt", "--chdir", "/"]
        for folder in Path("/opt").glob("*/"):  # this machine's Python may be there
            mounts += ["--ro-bind", folder, folder]
        if container["image"] == RUNNER_IMAGE:
            mounts += ["--ro-bind", self._prefix, "/opt/pacegate"]
        for mount in container["volumeMounts"]:
            mounts += [*volumes[mount["name"]], mount["mountPath"]]
        variables = {"PATH": "/usr/bin:/bin", "IMAGE": container["image"]}
        variables |= {each["name"]: each["value"] for each in container.get("env", [])}
        return subprocess.Popen(["bwrap", *mounts, *container["command"]], env=variables)
