"""Build comments, check runs, and texts about /test."""

from collections.abc import Iterator, Sequence

from bot.messages import findings, metrics
from bot.messages.links import Links
from bot.messages.markup import code, commit, fenced, folded, link, paragraphs, plain, series
from bot.model.builds import Build, Job, State
from runners.figures import figure, signed, span

CONFIG_BROKEN = "no job can run while the base branch's config is broken."
NO_JOBS = "the base branch's `.github/pacegate.yaml` defines no job."
NONE_APPLIES = "every job is skipped for these files. Name one to run it anyway."
NOTHING_FAILED = "no job has failed on this commit. `/test all` runs them all again."
MAY_NOT_TEST = "only the pull request's author, a collaborator or a member of the organisation can start builds."
ADVICE_ONLY = "This ran the job as the pull request defines it. It is advice only, and decides nothing."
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
    finishes = any(job.spec.benchmark and job.spec.benchmark.thorough for job in build.jobs)
    return paragraphs(
        _first_line(build, "STARTED", links),
        f"Running {names} on {commit(build.head_sha)}, merged onto {code(build.base_ref)} at {commit(build.base_sha)}.",
        "The earlier failure ended its build before every metric was settled; this one settles the rest."
        if finishes
        else None,
        "The job is defined by this pull request's config, so its result will be advice only."
        if build.is_advisory
        else None,
    )


def finished(build: Build, links: Links) -> str:
    first_line = _first_line(build, build.state.upper(), links)
    if build.state is State.CANCELLED:
        return paragraphs(first_line, build.cancelled_because)
    if build.is_advisory:
        return paragraphs(first_line, ADVICE_ONLY, report(build.jobs, build.base_ref))
    return paragraphs(first_line, report(build.jobs, build.base_ref), _ways_on(build))


def _ways_on(build: Build) -> str | None:
    failed = [job for job in build.jobs if job.state is State.FAILED]
    slow = [job for job in failed if any(metric.slower for metric in job.metrics)]
    if not slow:
        return "Push a fix, or comment `/retest` to run what failed again." if failed else None
    command = f"pacegate compare {build.base_sha[:7]} {build.head_sha[:7]} --job {slow[0].name}"
    return f"Reproduce: `{command}` · `/retest` adds to the evidence · An approver can `/accept-perf REASON`."


def report(jobs: Sequence[Job], branch: str, *, with_logs: bool = True) -> str:
    passed = [code(job.name) for job in jobs if job.state is State.PASSED and not job.spec.benchmark]
    return paragraphs(
        *(sentence for job in jobs for sentence in findings.headlines(job, branch)),
        *_problems(jobs, _TAILS if with_logs else 0),
        metrics.leading_table(jobs, branch),
        *(metrics.profile_table(job, branch) for job in jobs),
        *(sentence for job in jobs for sentence in findings.rulings(job)),
        *(" ".join(findings.notes(job, branch)) for job in jobs),
        f"✅ {series(passed, limit=30)} passed." if passed else None,
        metrics.folded_table(jobs, branch),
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
    if job.ruling.accepted_by:
        return f"Slowdown accepted by {job.ruling.accepted_by}"
    metric = min(job.metrics, key=metrics.importance)
    amount = f"{metric.name} {figure(metric.head)} {metric.unit}".strip()
    if metric.slower:
        return f"{findings.size(metric)} {findings.worse(metric)}: {amount}".strip()
    if metric.misses_threshold:
        return f"Misses its threshold: {amount}"
    return amount if metric.change is None else f"{amount} ({signed(metric.change)}%)"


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
