"""Carries out one job in a folder of its own."""

from pathlib import Path

from runners.protocol import Assignment, JobResult
from runners.workspace.checkout import Checkouts
from runners.workspace.process import Watch
from runners.workspace.side import Machine, Side


def carry_out(job: Assignment, token: str | None, root: Path, machine: Machine, watch: Watch) -> JobResult:
    spec, checkouts = job.spec, Checkouts(job.source, job.spec, token, watch)
    head = Side("head", root, machine, _variables(job), watch)
    checkouts.head(head.checkout)
    if spec.benchmark is None:
        _set_up(head, spec.setup)
        watch.say(f"Running: {spec.run}")
        head.run("the command", spec.run or "")
        return JobResult()

    from runners.measure.pairs import measure  # brings in SciPy

    # Both checkouts come first, so that git never holds the token while the job's own code runs.
    base = Side("base", root, machine, _variables(job), watch)
    checkouts.base(base.checkout)
    for side in (head, base):
        _set_up(side, spec.setup)
    return measure(spec.benchmark, base, head, machine.device)


def _set_up(side: Side, command: str | None) -> None:
    if command:
        side.watch.say(f"Setting up the {side.name}: {command}")
        side.run("its setup", command)


def _variables(job: Assignment) -> dict[str, str]:
    """Named as Prow names them, so that scripts carry over."""
    source = job.source
    owner, _, name = source.repository.partition("/")
    return {
        "CI": "true",
        "JOB_NAME": job.spec.name,
        "BUILD_ID": str(job.build_id),
        "REPO_OWNER": owner,
        "REPO_NAME": name,
        "PULL_NUMBER": str(source.number),
        "PULL_BASE_REF": source.base_ref,
        "PULL_BASE_SHA": source.base_sha,
        "PULL_PULL_SHA": source.head_sha,
    }
