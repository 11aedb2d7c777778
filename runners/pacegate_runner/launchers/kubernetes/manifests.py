"""Builds the manifests of the Kubernetes Job and Secret for one job, from the operator's pod template."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from pydantic import BaseModel, Field, JsonValue, ValidationError

from pacegate_runner.launchers.cluster import ClusterError, ClusterRequest
from pacegate_runner.launchers.handoff import COMMAND, HANDOFF_FILE
from pacegate_runner.launchers.kubernetes.api import Json
from pacegate_runner.workspace.mounts import SHARED_MEMORY

RUNNER = "runner"  # the name of the runner's container
OWNER_LABEL = "pacegate-launcher"
NAME_LABEL = "pacegate-allocation"
GPU_LABEL = "nvidia.com/gpu.product"
_PREFIX = "/opt/pacegate"  # in the runner image: Python, Pacegate and git, which need only libc
_HANDOFF_FOLDER = "/run/pacegate"
_KEPT_SECONDS = 24 * 3600  # after this Kubernetes deletes a finished Job, in case the launcher is gone

_Mapping = dict[str, JsonValue] | None
_Mappings = list[dict[str, JsonValue]] | None


class _Resources(BaseModel):
    requests: _Mapping = None
    limits: _Mapping = None


class _Container(BaseModel):
    env: _Mappings = None
    mounts: _Mappings = Field(None, alias="volumeMounts")
    resources: _Resources | None = None


class _Spec(BaseModel):
    containers: list[_Container] = []
    init_containers: _Mappings = Field(None, alias="initContainers")
    node_selector: _Mapping = Field(None, alias="nodeSelector")
    volumes: _Mappings = None


class _Metadata(BaseModel):
    labels: _Mapping = None
    annotations: _Mapping = None


class _Template(BaseModel):
    """Validates the parts of a pod template that the launcher adds to. The API server checks the rest."""

    metadata: _Metadata | None = None
    spec: _Spec


def read_template(path: Path) -> Json:
    try:
        template = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ClusterError(f"{path} is not YAML: {error}") from None
    if not isinstance(template, dict) or template.get("kind", "Pod") != "Pod" or "spec" not in template:
        raise ClusterError(f"{path} must describe a Pod, with a `spec`")
    try:
        _Template.model_validate(template)
    except ValidationError as error:
        first = error.errors()[0]
        reason = "Input should be a mapping" if first["type"] == "model_type" else first["msg"]
        raise ClusterError(f"{path}: {'.'.join(map(str, first['loc']))}: {reason}") from None
    metadata = template.get("metadata") or {}
    return {"metadata": {key: metadata.get(key) for key in ("labels", "annotations")}, "spec": template["spec"]}


@dataclass(frozen=True)
class JobTemplate:
    """The operator's settings for every pod, from which each Job's manifest is built."""

    runner_image: str
    template: Json = field(default_factory=dict)
    gpu_label: str = GPU_LABEL

    def job(self, metadata: Json, request: ClusterRequest) -> Json:
        template = deepcopy(self.template)
        _within(template, "metadata", "labels").update(metadata["labels"])
        self._fill(_within(template, "spec"), metadata["name"], request)
        # A pre-empted pod is soon deleted. This rule leaves the reason on the Job.
        disruption = {"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
        spec = {
            "template": template,
            "backoffLimit": 0,  # the service decides what is tried again
            "podFailurePolicy": {"rules": [disruption]},
            "ttlSecondsAfterFinished": _KEPT_SECONDS,
        }
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}

    def _fill(self, pod: Json, name: str, request: ClusterRequest) -> None:
        pod |= {"restartPolicy": "Never", "activeDeadlineSeconds": request.seconds}  # from its start on a node
        pod |= {"automountServiceAccountToken": False, "enableServiceLinks": False}
        if not (runner := next((each for each in pod.get("containers", []) if each.get("name") == RUNNER), None)):
            _add(pod, "containers", runner := {"name": RUNNER})
        runner |= {
            "image": request.spec.image or self.runner_image,
            # -I, because the image's PYTHONPATH and PYTHONHOME are for its own Python.
            "command": [f"{_PREFIX}/bin/python", "-I", *COMMAND, f"{_HANDOFF_FOLDER}/{HANDOFF_FILE}"],
            "args": [],
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }
        self._ask_for_resources(pod, runner, request)
        _mount(pod, runner, "pacegate-orders", _HANDOFF_FOLDER, {"secret": {"secretName": name}})
        _share_memory(pod, runner, request.spec.shm_bytes)
        if request.spec.image:
            _mount(pod, runner, "pacegate", _PREFIX, {"emptyDir": {}})
            copier = {
                "name": "copy-pacegate",
                "image": self.runner_image,
                "command": ["cp", "-dR", f"{_PREFIX}/.", "/mnt"],
                "volumeMounts": [{"name": "pacegate", "mountPath": "/mnt"}],
            }
            alike = ("securityContext", "resources", "terminationMessagePolicy")  # so the same policies let it through
            _add(pod, "initContainers", copier | {key: runner[key] for key in alike if key in runner})

    def _ask_for_resources(self, pod: Json, runner: Json, request: ClusterRequest) -> None:
        wanted = {"memory": f"{request.mebibytes}Mi"} if request.mebibytes else {}
        if request.handoff.gpus:
            wanted["nvidia.com/gpu"] = str(request.handoff.gpus)
            _within(pod, "nodeSelector").update({self.gpu_label: request.gpu_type} if request.gpu_type else {})
        else:  # CUDA images ask for all of a node's GPUs, and get them where the pod asks for none
            _add(runner, "env", {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"})
        for bound in ("requests", "limits"):
            _within(runner, "resources", bound).update(wanted)


def secret(metadata: Json, request: ClusterRequest) -> Json:
    handoff = request.handoff.model_copy(update={"is_in_image": request.spec.image is not None})
    content = {"immutable": True, "stringData": {HANDOFF_FILE: handoff.model_dump_json()}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, **content}


def _share_memory(pod: Json, runner: Json, size: int | None) -> None:
    """Mount a larger /dev/shm, as 64 MB is too little for data loaders and NCCL. The pod's memory limit caps it."""
    if size or all(each.get("mountPath") != str(SHARED_MEMORY) for each in runner["volumeMounts"]):
        memory = {"medium": "Memory"} | ({"sizeLimit": str(size)} if size else {})
        _mount(pod, runner, "pacegate-shm", str(SHARED_MEMORY), {"emptyDir": memory})


def _mount(pod: Json, container: Json, name: str, path: str, source: Json) -> None:
    _add(pod, "volumes", {"name": name, **source})
    others = [each for each in container.get("volumeMounts") or [] if each.get("mountPath") != path]
    container["volumeMounts"] = [*others, {"name": name, "mountPath": path}]


def _add(parent: Json, key: str, item: Json) -> None:
    parent[key] = [*(parent.get(key) or []), item]


def _within(parent: Json, *keys: str) -> Json:
    for key in keys:
        parent[key] = parent.get(key) or {}
        parent = parent[key]
    return parent
