"""Build comments, check runs, and texts about /test."""

from collections.abc import Iterator, Sequence

from bot.messages import metrics
from bot.messages.links import Links
from bot.messages.markup import code, commit, fenced, folded, link, paragraphs, plain, series
from bot.model.builds import Build, Job, State
from runners.figures import figure, percent, signed, span

CONFIG_BROKEN = "no job can run while the base branch's config is broken."
NO_JOBS = "the base branch's `.github/pacegate.yaml` defines no job."
NONE_APPLIES = "every job is skipped for these files. Name one to run it anyway."
NOTHING_FAILED = "no job has failed on this commit. `/test all` runs them all again."
MAY_NOT_TEST = "only the pull request's author, a collaborator or a member of the organisation can start builds."
CLOSED = "The pull request was closed."
NOT_ALLOWED = "This commit is no longer allowed to run."

_TAIL_LINES, _TAIL_LENGTH, _TAILS = 20, 2500, 8


def unknown_jobs(names: Sequence[str], available: Sequence[str]) -> str:
    opening = f"there is no job {series(map(code, names), 'or')}" if names else "name a job"
    return f"{opening}. Use `/test all`, or `/test` with {series(map(code, available), 'or', limit=30)}."


def already_running(names: Sequence[str]) -> str:
    return f"{series(map(code, names))} {'is' if len(names) == 1 else 'are'} already running or waiting for a runner."


def superseded(sha: str, branch: str) -> str:
    return f"The pull request has moved on to {commit(sha)} for {code(branch)}."


def _first_line(build: Build, word: str, links: Links) -> str:
    return f"CI MESSAGE: [{link(str(build.id), links.build(build.id))}]: BUILD {word}"


def started(build: Build, links: Links) -> str:
    names = series((code(job.name) for job in build.jobs), limit=30)
    return paragraphs(
        _first_line(build, "STARTED", links),
        f"Running {names} on {commit(build.head_sha)}, merged onto {code(build.base_ref)} at {commit(build.base_sha)}.",
    )


def finished(build: Build, links: Links) -> str:
    first_line = _first_line(build, build.state.upper(), links)
    if build.state is State.CANCELLED:
        return paragraphs(first_line, build.cancelled_because)
    again = "Push a fix, or comment `/retest` to run what failed again." if build.state is State.FAILED else None
    return paragraphs(first_line, report(build.jobs, build.base_ref), again)


def report(jobs: Sequence[Job], branch: str, *, with_logs: bool = True) -> str:
    passed = [code(job.name) for job in jobs if job.state is State.PASSED and not job.spec.benchmark]
    return paragraphs(
        *(sentence for job in jobs for sentence in metrics.failures(job, branch)),
        *_problems(jobs, _TAILS if with_logs else 0),
        metrics.results_table(jobs, branch),
        *(" ".join(metrics.notes(job, branch)) for job in jobs),
        f"✅ {series(passed, limit=30)} passed." if passed else None,
    )


def _problems(jobs: Sequence[Job], tails: int) -> Iterator[str]:
    troubled = [(job, job.result) for job in jobs if job.result and job.result.problem]
    for index, (job, result) in enumerate(troubled):
        yield f"❌ **{plain(job.name)} failed:** {plain(result.problem, 500)}"
        tail = "\n".join(result.log_tail.rstrip().split("\n")[-_TAIL_LINES:])[-_TAIL_LENGTH:]
        if tail and index < tails:
            yield folded("The end of the log", fenced(tail))


def check_title(job: Job) -> str:
    """Plain text: a check run's title and a status's description are not Markdown."""
    if job.state is State.QUEUED:
        return "Waiting for a runner"
    if job.state is State.RUNNING:
        return f"Running on {job.device}"
    if job.result is None:
        return "Cancelled"
    if job.result.problem:
        return f"Failed: {job.result.problem}"
    if not job.result.metrics:
        return f"Passed in {span(job.result.seconds)}"
    metric = max(job.result.metrics, key=lambda each: each.failed)
    amount = f"{metric.name} {figure(metric.head)} {metric.unit}".strip()
    if metric.slower and metric.comparison:
        return f"{percent(metric.comparison.change)} {metrics.worse(metric)}: {amount}"
    if metric.misses_threshold:
        return f"Misses its threshold: {amount}"
    return f"{amount} ({signed(metric.comparison.change)}%)" if metric.comparison else amount


def no_runner(jobs: Sequence[Job]) -> str:
    def wants(job: Job) -> str:
        labels = series(map(code, job.spec.runs_on))
        return f"{code(job.name)} (runs on {labels})" if labels else code(job.name)

    return (
        f"⏳ No runner that is online fits {series(map(wants, jobs))}. "
        "The build waits, and goes on by itself once whoever runs Pacegate connects one."
    )


def no_longer_waiting(build: Build) -> str:
    return f"Build {build.id} no longer waits for a runner that fits."
