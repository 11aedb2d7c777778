"""Which results still hold for a tree that is about to land."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.merge_queue import Drift, MergeSpec, PassedJob
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import JobSpec

# These differ between the runs of one job, or do not change what a run shows.
_NOT_COMPARED = {
    **dict.fromkeys(("trusted", "side", "needs", "optional", "artifacts", "cache", "timeout_seconds"), True),
    "benchmark": {"evidence", "thorough", "aliases", "head_aliases"},
}


def _definition(spec: JobSpec) -> str:
    text = spec.model_dump_json(exclude=_NOT_COMPARED)  # type: ignore[arg-type]
    as_stored = text.replace("\\u0000", "\N{REPLACEMENT CHARACTER}")
    return hashlib.sha256(as_stored.encode()).hexdigest()[:16]


def code_of(build: Build) -> MergeSpec:
    return MergeSpec(build.base_sha, build.batch or (build.head_sha,))


def proof_of(build: Build, job: Job) -> PassedJob:
    """What the job shows, if it passes."""
    return PassedJob(job.name, _definition(job.spec), code_of(build))


def proofs_in(builds: Iterable[Build]) -> Iterator[PassedJob]:
    return (proof_of(build, job) for build in builds for job in build.jobs if job.state is State.PASSED)


def holds(proof: PassedJob, job: JobConfig, drift: Drift) -> bool:
    """The job is defined as it was, and the tree is the same or differs only in files that its filters leave out.

    A benchmark judges the step from the base to the tree, so the same must be true of its base.
    """
    if proof.code not in drift or proof.definition != _definition(job.spec(proof.job)):
        return False
    paths = drift[proof.code].merged + (drift[proof.code].base if job.benchmark else ())
    return not paths or not job.is_affected_by(paths)


def is_as_defined(spec: JobSpec, jobs: Mapping[str, JobConfig]) -> bool:
    if spec.name not in jobs:
        return False
    now = jobs[spec.name].spec(spec.name)
    now = now.model_copy(update={"secrets": spec.secrets}) if spec.side == "base" else now  # it may have run without
    return _definition(spec) == _definition(now)


def unproven(
    names: Iterable[str], proofs: Iterable[PassedJob], jobs: Mapping[str, JobConfig], drift: Drift
) -> list[str]:
    """Those of the named jobs for which no proof holds."""
    proven = {each.job for each in proofs if each.job in jobs and holds(each, jobs[each.job], drift)}
    return [name for name in names if name not in proven]
