"""Submits, lists and removes a launcher's Kubernetes Jobs, and the Secrets that carry their handoff files."""

from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.launchers.cluster import Alive, AllocationState, ClusterError, ClusterRequest, Lost, Names
from pacegate_runner.launchers.kubernetes import manifests, pod_status
from pacegate_runner.launchers.kubernetes.api import Api, Json
from pacegate_runner.launchers.kubernetes.manifests import NAME_LABEL, OWNER_LABEL, JobTemplate


class Kubernetes:
    title = "Kubernetes"

    def __init__(self, names: Names, api: Api, template: JobTemplate) -> None:
        self.names = names
        self._api = api
        self._template = template

    def submit(self, request: ClusterRequest) -> None:
        spec, name = request.spec, self.names.name(request.handoff.claim)
        if spec.image and spec.advisory and not spec.trusted and not request.handoff.provisions.allow_unsandboxed:
            raise ClusterError("the runner works inside the job's image, so an untrusted job may not choose it")
        metadata = {"name": name, "labels": {OWNER_LABEL: self.names.owner, NAME_LABEL: name}}
        self._api.create("secrets", manifests.secret(metadata, request))
        job = self._api.create("jobs", self._template.job(metadata, request))
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
        self._api.patch("secrets", name, {"metadata": {"ownerReferences": [owner]}})  # deleted along with the Job

    def allocations(self) -> dict[ClaimedJob, AllocationState]:
        # List pods before Jobs: once a pod is gone, its Job already says why.
        pods, jobs, secrets = map(self._own, ("pods", "jobs", "secrets"))
        found: dict[str, AllocationState] = dict.fromkeys(secrets, Lost("Kubernetes has no record of it"))
        for name, job in jobs.items():
            found[name] = pod_status.of_pod(pods[name]) if name in pods else self._without_pod(job)
        return {claim: each for name, each in found.items() if (claim := self.names.claim(name))}

    def remove(self, claim: ClaimedJob) -> None:
        for kind in ("jobs", "secrets"):
            self._api.delete(kind, self.names.name(claim))

    def _own(self, kind: str) -> dict[str, Json]:
        items = self._api.find(kind, labelSelector=f"{OWNER_LABEL}={self.names.owner},{NAME_LABEL}")
        return {item["metadata"]["labels"][NAME_LABEL]: item for item in items}

    def _without_pod(self, job: Json) -> AllocationState:
        if known := pod_status.of_job_without_pod(job):
            return known
        about = f"involvedObject.uid={job['metadata']['uid']},reason=FailedCreate"
        if denials := self._api.find("events", fieldSelector=about):
            return pod_status.of_job_that_was_denied_a_pod(denials[0]["message"])
        return Alive("Kubernetes to start it")
