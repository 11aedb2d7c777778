"""Builds the effects that run jobs on a pull request, together with the jobs that they need."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pacegate_bot.features.ci.prior_samples import with_evidence
from pacegate_bot.model.builds import Build, Commits, Job
from pacegate_bot.model.effects import RunJobs
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.job_graph import JobGraph
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import JobSpec


def launch(context: RuleContext, names: Sequence[str], *, by_command: bool) -> RunJobs:
    graph, commits = context.job_graph, context.commits
    specs = graph.plan(graph.runs_for(names), commits, context.snapshot.taken_at, retries=by_command)

    def with_samples(spec: JobSpec) -> JobSpec:
        last = context.current_jobs.get(spec.name)
        is_unfinished = last is not None and last.ruling.is_unfinished
        return with_evidence(spec, context.ledger.builds, commits, context.change, is_unfinished)

    return _effect(context, commits, map(with_samples, specs))


def run_on_base(context: RuleContext, build: Build, job: Job) -> RunJobs:
    """Add a run of a failed job on the base to its build, to learn whether the failure predates the change."""
    graph = replace(context.job_graph, builds=[each for each in context.job_graph.builds if each.id <= build.id])
    _, *requirements = graph.plan([(job.name, "base")], build.commits, context.snapshot.taken_at, retries=False)
    same = job.spec.model_copy(update={"side": "base"})  # the definition that failed, not the current one
    return _effect(context, build.commits, (same, *(spec for spec in requirements if spec.side == "base")), build.id)


def launch_advisory(context: RuleContext, proposed: dict[str, JobConfig], name: str) -> RunJobs:
    """Run a job as the pull request's own config defines it. The result is advisory, and never blocks merging."""
    specs = JobGraph(proposed, ()).plan([(name, "head")], context.commits, context.snapshot.taken_at, retries=True)
    return _effect(context, context.commits, (spec.model_copy(update={"advisory": True}) for spec in specs))


def _effect(context: RuleContext, commits: Commits, specs: Iterable[JobSpec], build_id: int | None = None) -> RunJobs:
    vetted = tuple(spec.vetted(context.is_trusted_work) for spec in specs)
    return RunJobs(commits, vetted, context.author.login, build_id)
