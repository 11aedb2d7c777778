"""Which jobs run: by themselves on each commit, or by /test and /retest."""

from collections.abc import Sequence

from bot.commands.declaration import Command
from bot.messages import builds as say
from bot.messages.trust import not_allowed_yet
from bot.model.builds import Build, State
from bot.model.effects import CancelBuild, Effect, RunJobs
from bot.model.facts import Access
from bot.model.verdicts import Need, Verdict
from bot.rules.evidence import informed
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation
from bot.rules.trust import may_run
from bot.settings.jobs import ALL_JOBS

_WHO = "The author, collaborators and members, once the commit may run"

TEST = Command(
    id="test",
    usage="/test NAME…",
    does="Runs these jobs, even skipped ones. `/test all` runs all that apply to the changed files.",
    who=_WHO,
    forms=("/test( (?P<argument>(?!.*--pr-config).*))?",),
)
RETEST = Command(id="retest", usage="/retest", does="Runs the failed jobs again.", who=_WHO, forms=("/retest",))


def test(situation: Situation, order: Order) -> Outcome:
    if obstacle := _obstacle(situation, order):
        return refuse(obstacle)
    jobs = {name.lower(): name for name in situation.config.jobs}
    words = order.argument.lower().replace(",", " ").split()
    unknown = [word for word in words if word not in (*jobs, ALL_JOBS, "?")]
    if unknown or not words or "?" in words:
        return refuse(say.unknown_jobs(unknown, list(jobs.values())))
    names = [jobs[word] for word in words if word in jobs] + (situation.automatic_jobs if ALL_JOBS in words else [])
    return _run(situation, list(dict.fromkeys(names))) if names else refuse(say.NONE_APPLIES)


def retest(situation: Situation, order: Order) -> Outcome:
    if obstacle := _obstacle(situation, order):
        return refuse(obstacle)
    current = situation.current_jobs
    failed = [name for name in situation.config.jobs if name in current and current[name].state is State.FAILED]
    names = failed + _never_run(situation)
    return _run(situation, names) if names else refuse(say.NOTHING_FAILED)


def _obstacle(situation: Situation, order: Order) -> str | None:
    person = order.person
    if not (person.login == situation.author.login or person.access > Access.NONE or situation.is_trusted(person)):
        return say.MAY_NOT_TEST
    if situation.policy.config_problems:
        return say.CONFIG_BROKEN
    if not situation.config.jobs:
        return say.NO_JOBS
    return None if may_run(situation) else not_allowed_yet(situation.pull.head_sha)


def _run(situation: Situation, names: Sequence[str]) -> Outcome:
    current = situation.current_jobs
    busy = [name for name in names if name in current and current[name].state.is_active]
    idle = [name for name in names if name not in busy]
    return Outcome(
        accepted=bool(idle),
        answer=say.already_running(busy) if busy else None,
        effects=(_jobs(situation, idle),) if idle else (),
    )


def _jobs(situation: Situation, names: Sequence[str]) -> RunJobs:
    commits, unfinished = situation.commits, _unfinished(situation)
    specs = (situation.config.jobs[name].spec(name) for name in names)
    builds, change = situation.ledger.builds, situation.change
    return RunJobs(commits, tuple(informed(each, builds, commits, change, each.name in unfinished) for each in specs))


def _never_run(situation: Situation) -> list[str]:
    current = situation.current_jobs
    return [name for name in situation.automatic_jobs if name not in current]


def _unfinished(situation: Situation) -> list[str]:
    current = situation.current_jobs
    return [name for name in situation.config.jobs if name in current and current[name].ruling.is_unfinished]


def _reason_to_cancel(situation: Situation, build: Build) -> str | None:
    if not situation.snapshot.is_open:
        return say.CLOSED
    if not situation.ledger.is_current(build):
        return say.superseded(situation.pull.head_sha, situation.pull.base_ref)
    return None if may_run(situation) else say.NOT_ALLOWED


def rule(situation: Situation) -> Verdict:
    effects: dict[str, Effect] = {
        f"cancel-{build.id}": CancelBuild(build.id, reason)
        for build in situation.ledger.builds
        if build.state.is_active and (reason := _reason_to_cancel(situation, build))
    }
    if (
        situation.snapshot.is_open
        and may_run(situation)
        and (missing := _never_run(situation) + _unfinished(situation))
    ):
        effects["automatic-jobs"] = _jobs(situation, missing)
    current = situation.current_jobs
    needs = [Need(name) for name in _never_run(situation)] + [
        Need(f"{name} ({job.state})", is_failure=job.state is State.FAILED)
        for name, job in current.items()
        if job.state is not State.PASSED and name in situation.config.jobs
    ]
    return Verdict(needs=tuple(needs), effects=effects)


FEATURE = Feature(commands={TEST: test, RETEST: retest}, rule=rule, rule_runs_when_closed=True)
