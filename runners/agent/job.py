"""Carries out one job in a folder of its own."""

from pathlib import Path

from runners.protocol import Assignment, JobResult
from runners.workspace.checkout import Checkouts, Remote
from runners.workspace.machine import Machine
from runners.workspace.process import Watch
from runners.workspace.sides import prepare_sides


def carry_out(job: Assignment, token: str | None, root: Path, machine: Machine, watch: Watch) -> JobResult:
    spec, source = job.spec, job.source
    origin = Remote(source.clone_url, token)
    checkouts = Checkouts(origin, source.base_sha, source.head_sha, spec, watch)
    onto = None if source.number is None else source.base_ref
    head, base = prepare_sides(checkouts, spec, root, machine, _variables(job), merge_onto=onto)
    if spec.benchmark is None:
        watch.say(f"Running: {spec.run}")
        head.run("the command", spec.run or "")
        return JobResult()

    from runners.measure.gate import Gate  # brings in SciPy

    return Gate(spec.benchmark, base or head, head, machine).run()


def _variables(job: Assignment) -> dict[str, str]:
    """Named as Prow names them, so that scripts carry over."""
    source = job.source
    owner, _, name = source.repository.partition("/")
    pull = {"PULL_NUMBER": str(source.number), "PULL_PULL_SHA": source.head_sha} if source.number else {}
    return pull | {
        "CI": "true",
        "JOB_NAME": job.spec.name,
        "BUILD_ID": str(job.build_id),
        "REPO_OWNER": owner,
        "REPO_NAME": name,
        "PULL_BASE_REF": source.base_ref,
        "PULL_BASE_SHA": source.base_sha,
    }
