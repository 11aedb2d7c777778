"""Checks of what the service pushes, and of how it learns of other people's pushes."""

from pacegate.doctor.probe.context import Probe
from pacegate.doctor.probe.report import Differs, Measured, Obstructed, Untried
from pacegate_bot.github.protection import read_protection
from pacegate_bot.github.pushes import read_branch_pushes, read_pushes
from pacegate_bot.merge_queue.speculator import BASES
from pacegate_bot.model.facts import UNKNOWN_ACCOUNT, EventKind, Push


def branch(probe: Probe) -> str:
    scratch, root = probe.scratch, probe.scratch.commit(None, {})
    probe.push(root, scratch.base)
    probe.waiter.until("the branch", lambda: probe.branches.tip(scratch.base) == root)
    protection = read_protection(probe.remote, scratch.base)
    if protection.rules or protection.withheld:
        raise Obstructed("branch protection covers the probe's branches; lift it from pacegate-probe/*/*")
    probe.root = root
    return "pushed, and read back through the API"


def queue_refs(probe: Probe) -> str:
    scratch, name = probe.scratch, f"{probe.scratch.base}/0"
    first, second = (scratch.commit(probe.start, {0: text}) for text in ("speculative", "replaced"))
    for sha in (first, second):
        probe.push(sha, name, force=True, under=BASES)
    probe.waiter.until("the ref's commit", lambda: scratch.another_mirror("runner").can_fetch(second))
    probe.waiter.guard()
    scratch.delete(f"{BASES}/{name}")
    probe.waiter.until("the ref's deletion", lambda: f"{BASES}/{name}" not in scratch.refs())
    return f"a ref below {BASES} can be pushed, replaced, fetched by commit and deleted"


def force_push(probe: Probe) -> str:
    pull = probe.pull
    head = probe.scratch.commit(probe.start, {0: "amended"})
    probe.push(head, pull.branch, force=True)
    pull.earlier_head, pull.head = pull.head, head
    probe.pull_until("the new head", lambda seen: seen.head_sha == head)
    probe.snapshot_until(
        "the force-push in the timeline",
        lambda seen: (EventKind.FORCE_PUSHED, head) in ((each.kind, each.subject) for each in seen.events),
    )
    return "the pull request follows its branch, and its timeline has the force-push"


def pusher(probe: Probe) -> str:
    pull = probe.pull
    if pull.earlier_head is None:
        raise Untried("needs the force-push")

    def last_push() -> Push | None:
        pushes = read_pushes(probe.remote, pull.number)
        return next((each for each in pushes if (each.before, each.after) == (pull.earlier_head, pull.head)), None)

    push = probe.waiter.until("the push in the branch's activity", last_push)
    if push.by.login != probe.login:
        raise Differs("the activity names nobody, or someone else, as the pusher")
    probe.waiter.until(
        "the push in the repository's activity", lambda: (pull.branch, push) in read_branch_pushes(probe.remote)
    )
    return "the repository's activity names who pushed"


def fork_pusher(probe: Probe) -> str:
    """Check that a fork's activity names the pusher. It only reads, so it needs an existing pull request."""
    own, pulls = probe.remote.repository.full_name, probe.remote.get("pulls", {"per_page": 100}).data
    from_forks = (each for each in pulls if each["head"]["repo"] and each["head"]["repo"]["full_name"] != own)
    if (pull := next(from_forks, None)) is None:
        raise Untried("needs an open pull request from a fork, which the probe would only read")
    if any(each.by != UNKNOWN_ACCOUNT for each in read_pushes(probe.remote, pull["number"])):
        return "a fork's activity names who pushed"
    return Measured("a fork's activity is hidden or names nobody, so only a webhook tells who pushed there")
