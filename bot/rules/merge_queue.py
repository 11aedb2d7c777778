"""A pull request's side of the merge queue: joining it, being built when its turn comes alone, and being set aside."""

from collections.abc import Sequence
from dataclasses import replace

from bot.commands.declaration import Command
from bot.messages import merging as say
from bot.model.builds import Build, Job, State
from bot.model.effects import Comment
from bot.model.merging import Applicant, Aside, Company, Proof, Turn
from bot.model.verdicts import Need, Verdict
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.job_commands import may_command
from bot.rules.launching import launch
from bot.rules.merge_conditions import methods_asked
from bot.rules.pipeline import cancellations
from bot.rules.proofs import holds, proof_of
from bot.rules.situation import Situation
from bot.rules.trust import may_run
from bot.settings.merge import MergeConfig

REQUEUE = Command(
    id="requeue",
    usage="/requeue",
    does="Puts a pull request that was set aside back in the merge queue.",
    who="The author, collaborators and members",
    forms=("/requeue",),
)


def requeue(situation: Situation, order: Order) -> Outcome:
    if not may_command(situation, order):
        return refuse(say.MAY_NOT_REQUEUE)
    return Outcome() if _aside(situation) else refuse(say.NOT_ASIDE)


def _requeues(situation: Situation) -> int:
    return len(situation.ledger.history(REQUEUE.id))


def _aside(situation: Situation) -> Aside | None:
    aside = situation.queue.aside.get(situation.snapshot.number)
    return aside if aside and aside.holds(situation.pull.head_sha, _requeues(situation)) else None


def _required_jobs(situation: Situation) -> list[str]:
    names = situation.jobs_for("push", "before_merge")
    return [name for name in names if not situation.jobs[name].optional and not situation.override_of(name)]


def _is_tried_alone(situation: Situation) -> bool:
    trial = situation.queue.trial
    return trial is not None and (*trial.numbers, *trial.heads) == (situation.snapshot.number, situation.pull.head_sha)


def _unconfirmed(situation: Situation) -> list[str]:
    """A failure in the queue's own build is believed the second time, since the job may be flaky."""
    runs = situation.pipeline.current

    def is_a_first_failure(build: Build, job: Job) -> bool:
        alike = (each for each in situation.pipeline.builds if each.tree == build.tree)
        failures = sum(run.name == job.name and run.state is State.FAILED for each in alike for run in each.jobs)
        return build.tree is not None and job.state is State.FAILED and failures == 1

    failed = [name for name, (_, job) in runs.items() if job.state is State.FAILED and not job.spec.optional]
    if not failed or not all(is_a_first_failure(*runs[name]) for name in failed):
        return []
    return [name for name, (_, job) in runs.items() if name in failed or job.state is State.SKIPPED]


def _own_business(situation: Situation) -> list[str]:
    """The jobs for which it does not lose its place: those that the queue started, and while it has its turn, any."""
    is_alone, runs = _is_tried_alone(situation), situation.pipeline.current.values()
    active = [job.name for build, job in runs if job.state.is_active and (is_alone or build.tree)]
    return active + (_unconfirmed(situation) if is_alone else [])


def _company(situation: Situation, config: MergeConfig, jobs: Sequence[str]) -> Company:
    """It goes alone if a batch would judge it otherwise than it is judged alone, or would gain nothing."""
    change = situation.change
    of_this_patch = (job for build in situation.ledger.builds if build.patch == change.patch for job in build.jobs)
    if (
        not (may_run(situation) and config.retest and (jobs or config.outside_checks))
        or any(each.is_strict and each.checks for each in situation.lookups.protection.rules)
        or _own_business(situation)
        or change.proposed
        or change.owners_after
        or any(map(situation.override_of, situation.jobs))
        or any(job.needs_acceptance for job in of_this_patch)
    ):
        return Company.NOBODY
    return Company.INSIDERS if situation.is_insiders_work else Company.STRANGERS


def _applicant(situation: Situation, config: MergeConfig) -> Applicant:
    jobs, runs = _required_jobs(situation), situation.pipeline.current
    ranks = (rank for rank, label in enumerate(reversed(config.priority_labels), 1) if situation.has_label(label))
    return Applicant(
        number=situation.snapshot.number,
        head_sha=situation.pull.head_sha,
        since=situation.snapshot.taken_at,
        priority=max(ranks, default=0),
        company=_company(situation, config, jobs),
        method=methods_asked(situation, config)[0],
        jobs=tuple(jobs),
        proofs=tuple(proof_of(*runs[name]) for name in jobs if name in runs and runs[name][1].state is State.PASSED),
        requeues=_requeues(situation),
    )


def _take_turn(situation: Situation, config: MergeConfig, turn: Turn, applicant: Applicant) -> Verdict:
    runs = situation.pipeline.current

    def is_stale(proof: Proof) -> bool:
        return config.retest and not holds(proof, situation.jobs[proof.job], turn.drift)

    stale = [name for name in applicant.jobs if name not in runs or is_stale(proof_of(*runs[name]))]
    if futile := [runs[name] for name in stale if name in runs and runs[name][1].state.is_active]:
        return Verdict(effects=cancellations((build for build, _ in futile), say.BASE_MOVED))
    if due := [name for name in dict.fromkeys(stale + _unconfirmed(situation)) if name in situation.jobs]:
        jobs = launch(situation, due, by_command=True)
        return Verdict(effects={"queue-jobs": replace(jobs, commits=replace(jobs.commits, tree=turn.tree))})
    if _own_business(situation):
        return Verdict()
    return Verdict(applicant=replace(applicant, tested_on=situation.pull.base_sha))


def _set_aside(situation: Situation, aside: Aside) -> Verdict:
    ours = [build for build in situation.pipeline.builds if build.tree]
    word = {f"aside-{situation.ledger.head.serial}-{aside.requeues}": Comment(say.set_aside(aside.reason))}
    need = Need(f"/requeue ({aside.reason})"[:110], is_failure=True)
    return Verdict(needs=(need,), effects=word | cancellations(ours, say.SET_ASIDE))


def rule(situation: Situation, verdict: Verdict) -> Verdict:
    if situation.snapshot.pull is None or not situation.is_ours_to_merge or (config := situation.merging) is None:
        return Verdict()
    if aside := _aside(situation):
        return _set_aside(situation, aside)
    excused = _own_business(situation)
    if any(need.job not in excused for need in verdict.needs):
        return Verdict()
    applicant, branch = _applicant(situation, config), situation.pull.base_ref
    joined = Verdict(
        applicant=applicant, in_queue=say.standing(situation.queue, applicant.number, branch, applicant.head_sha)
    )
    if situation.turn is None or (applicant.jobs and not may_run(situation)):
        return joined
    return joined | _take_turn(situation, config, situation.turn, applicant)


FEATURE = Feature(commands={REQUEUE: requeue}, last_rule=rule)
