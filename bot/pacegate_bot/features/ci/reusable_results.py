"""Decides which passed jobs still apply to a merge candidate, so that the merge queue need not run them again."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.merge_queue import Drift, MergeSpec, PassedJob
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import JobSpec

# Fields that differ between runs of one job, or that do not affect its result.
_NOT_COMPARED = {
    **dict.fromkeys(("trusted", "side", "needs", "optional", "artifacts", "cache", "timeout_seconds"), True),
    "benchmark": {"evidence", "thorough", "aliases", "head_aliases"},
}


def _definition(spec: JobSpec) -> str:
    text = spec.model_dump_json(exclude=_NOT_COMPARED)  # type: ignore[arg-type]
    as_stored = text.replace("\\u0000", "\N{REPLACEMENT CHARACTER}")
    return hashlib.sha256(as_stored.encode()).hexdigest()[:16]


def merge_spec_of(build: Build) -> MergeSpec:
    return MergeSpec(build.base_sha, build.batch or (build.head_sha,))


def as_passed_job(build: Build, job: Job) -> PassedJob:
    """Return the record of what the job tested, for use once it has passed."""
    return PassedJob(job.name, _definition(job.spec), merge_spec_of(build))


def passed_jobs_in(builds: Iterable[Build]) -> Iterator[PassedJob]:
    return (as_passed_job(build, job) for build in builds for job in build.jobs if job.state is State.PASSED)


def is_reusable(passed: PassedJob, job: JobConfig, drift: Drift) -> bool:
    """Whether a pass can be reused: the job is unchanged, and the trees differ only in files that its filters exclude.

    A benchmark compares the base with the tree, so the same must be true of its base.
    """
    if passed.code not in drift or passed.definition != _definition(job.spec(passed.job)):
        return False
    paths = drift[passed.code].merged + (drift[passed.code].base if job.benchmark else ())
    return not paths or not job.is_affected_by(paths)


def is_as_defined(spec: JobSpec, jobs: Mapping[str, JobConfig]) -> bool:
    """Whether a run used the job's current definition."""
    if spec.name not in jobs:
        return False
    now = jobs[spec.name].spec(spec.name)
    now = now.model_copy(update={"secrets": spec.secrets}) if spec.side == "base" else now  # base runs may lack them
    return _definition(spec) == _definition(now)


def without_reusable_pass(
    names: Iterable[str], passes: Iterable[PassedJob], jobs: Mapping[str, JobConfig], drift: Drift
) -> list[str]:
    """Return those of the named jobs that have no reusable pass."""
    reusable = {each.job for each in passes if each.job in jobs and is_reusable(each, jobs[each.job], drift)}
    return [name for name in names if name not in reusable]
