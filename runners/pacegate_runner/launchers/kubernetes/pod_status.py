"""Translates the status of a Kubernetes pod or Job into the state of an allocation: Alive, Lost or Failed."""

from pacegate_runner.launchers.cluster import OUT_OF_MEMORY, Alive, AllocationState, Lost, last_line
from pacegate_runner.launchers.kubernetes.api import Json
from pacegate_runner.launchers.kubernetes.manifests import RUNNER

_NODE_FAILED = Lost("its Kubernetes node failed")
_DISRUPTIONS = {
    "PreemptionByScheduler": Lost("Kubernetes pre-empted it", is_preempted=True),
    "EvictionByEvictionAPI": Lost("its pod was evicted, as when a node is drained", is_preempted=True),
    "TerminationByKubelet": Lost(
        "its node evicted it, to shut down or because it ran out of resources", is_preempted=True
    ),
    "DeletionByTaintManager": _NODE_FAILED,
    "DeletionByPodGC": _NODE_FAILED,
}
_DISRUPTED = Lost("its pod was pre-empted or evicted, or lost its node", is_preempted=True)
_DELETED = Lost("its pod was deleted")
_NO_IMAGE = (
    *("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"),
    *("RegistryUnavailable", "SignatureValidationFailed"),
)
_NO_CONTAINER = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


def of_pod(pod: Json) -> AllocationState:
    status = pod["status"]
    if disruption := _condition(pod, "DisruptionTarget"):
        return _DISRUPTIONS.get(disruption.get("reason", ""), _DISRUPTED)
    if "deletionTimestamp" in pod["metadata"]:
        return _DELETED
    if status["phase"] == "Failed" and "reason" in status:  # its deadline, or a limit on its storage
        return Lost(f"its node ended it ({status['reason']}): {status.get('message', '')}")
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    containers.sort(key=lambda each: each["name"] != RUNNER)  # the runner first, since its exit also ends the sidecars
    if failure := next(filter(None, map(_container_failure, containers)), None):
        return failure
    if any(each["name"] == RUNNER and "running" in each["state"] for each in containers):
        return Alive()
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return Alive(f"a Kubernetes node ({unscheduled.get('message') or unscheduled.get('reason')})")
    return Alive("its pod to start" if pod["spec"].get("nodeName") else "a Kubernetes node")


def of_job_without_pod(job: Json) -> AllocationState | None:
    """Return the state of a Job that has no pod, or None if it is still waiting for its first."""
    if failure := _condition(job, "Failed") or _condition(job, "FailureTarget"):
        return _DISRUPTED if failure.get("reason") == "PodFailurePolicy" else _DELETED
    if _condition(job, "Complete"):
        return _DELETED
    return Alive("Kubernetes to admit it") if job["spec"].get("suspend") else None


def of_job_that_was_denied_a_pod(why: str) -> AllocationState:
    if "exceeded quota" in why:
        return Alive(f"free quota in the namespace ({why.partition('exceeded quota: ')[2]})")
    return Lost(f"Kubernetes did not accept its pod: {why}")


def _container_failure(container: Json) -> AllocationState | None:
    waiting, ended = container["state"].get("waiting", {}), container["state"].get("terminated")
    if waiting.get("reason") in _NO_IMAGE:
        return Lost(f"the image {container['image']} could not be pulled: {waiting.get('message', waiting['reason'])}")
    if waiting.get("reason") in _NO_CONTAINER:
        return Lost(f"its container could not be made: {waiting.get('message', waiting['reason'])}")
    if ended and container["name"] == RUNNER and ended.get("reason") == "OOMKilled":
        return OUT_OF_MEMORY
    if ended and (ended["exitCode"] or container["name"] == RUNNER):
        words = last_line(ended.get("message", "")) or "nothing"
        return Lost(f"the container {container['name']} ended with status {ended['exitCode']}, and said: {words}")
    return None


def _condition(thing: Json, kind: str, status: str = "True") -> Json | None:
    conditions = thing["status"].get("conditions", [])
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), None)
