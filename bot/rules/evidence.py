"""What a benchmark job is told of its patch's earlier builds, so that running it again is no fresh roll of the dice."""

from collections.abc import Iterable

from bot.model.builds import Build, Job
from bot.rules.policy import Change
from runners.protocol import Evidence, JobSpec, Samples


def informed(spec: JobSpec, builds: Iterable[Build], change: Change) -> JobSpec:
    if spec.benchmark is None:
        return spec
    earlier = [
        job for build in builds if build.patch == change.patch for job in build.jobs if _measured_alike(job, spec)
    ]
    news = {"evidence": _pooled(earlier), "aliases": _renames(spec, change) | spec.benchmark.aliases}
    return spec.model_copy(update={"benchmark": spec.benchmark.model_copy(update=news)})


def _measured_alike(job: Job, spec: JobSpec) -> bool:
    def identity(of: JobSpec) -> tuple[object, ...]:
        return of.name, of.advisory, of.setup, of.benchmark and of.benchmark.command

    return identity(job.spec) == identity(spec) and any(metric.comparison for metric in job.metrics)


def _pooled(jobs: list[Job]) -> Evidence:
    samples: dict[str, Samples] = {}
    has_failed: dict[str, bool] = {}
    for metric in (metric for job in jobs for metric in job.metrics if metric.comparison):
        so_far = samples.get(metric.name, Samples())
        samples[metric.name] = Samples(base=so_far.base + metric.samples.base, head=so_far.head + metric.samples.head)
        has_failed[metric.name] = metric.slower
    return Evidence(
        builds=len(jobs), samples=samples, failed=tuple(name for name, failed in has_failed.items() if failed)
    )


def _renames(spec: JobSpec, change: Change) -> dict[str, str]:
    """A pull request may rename a metric and say so in its config. It is judged under the old name's limits."""
    job = change.proposed.config.jobs.get(spec.name) if change.proposed else None
    known = spec.benchmark.metrics if spec.benchmark else {}
    return {name: metric.was for name, metric in job.metrics.items() if metric.was and name not in known} if job else {}
