"""The wording of what `pacegate_bench.check` found: the values that differ, those that agree, and those in between."""

from collections.abc import Iterator, Sequence

from pacegate_bot.messages.markdown import code, plain, series
from pacegate_bot.model.builds import Job
from pacegate_runner.figures import counted
from pacegate_runner.protocol.checks import CheckFinding, CheckResult, Reason

_SENTENCE_LIMIT = 3  # for one job and one finding
_FAR = 1e6  # a difference of this many times the value comes from a base of zero
_EXACT = 1e-11  # less than any dtype's rounding
_MUCH_LARGER = 1.5
_WAYS = {
    Reason.NON_FINITE: "has other NaNs or infinities",
    Reason.FORM: "has another shape or type",
    Reason.TEXT: "is another text",
    Reason.MISSING: "is no longer checked",
}
_HOW_TO_SEED = (
    "Seed every generator before making the model and the data, as with `torch.manual_seed(0)`, `numpy.random.seed(0)` "
    "and `random.seed(0)`, and set `PYTHONHASHSEED` in the job's `env`."
)
_IF_SEEDED = " If it is seeded, the steps amplify its rounding, and only the earlier ones can be compared."
_WHY_UNCHECKED = {
    Reason.TIMED: "it is checked in timed steps only. Check it in the warm-up too, and give the loop a `warmup`",
    Reason.SIZE: "the benchmark's checks reached their size limit. Check fewer values",
}


def names(checks: Sequence[CheckResult]) -> str:
    return series((code(each.name) for each in checks), limit=5)


def title(check: CheckResult) -> str:
    """Describe a difference in one line of plain text."""
    return f"{check.name}{check.part} differs{_where(check)}{f' by {_share(check.size)}' if _has_size(check) else ''}"


def headlines(job: Job, branch: str) -> Iterator[str]:
    """Yield the failures, and then the warnings, that go above the table."""
    failed = () if job.ruling.accepted_by else job.differences
    for check in failed[:_SENTENCE_LIMIT]:
        earlier = " An earlier build of this patch found that, and this one does not clear it." * check.stands
        yield f"❌ **{_differs(job, check, branch)}**{_how(check, branch)}{earlier}"
    if rest := failed[_SENTENCE_LIMIT:]:
        yield f"❌ {names(rest)} {'differ' if len(rest) > 1 else 'differs'} too."
    for finding in (CheckFinding.DIFFERS, CheckFinding.UNSTEADY, CheckFinding.RANDOM, CheckFinding.UNCHECKED):
        found = [each for each in _with(job, finding) if not each.failed]
        if found:
            likewise = f" The same goes for {names(found[1:])}." if found[1:] else ""
            yield f"⚠️ {_warning(job, found[0], branch)}{likewise}"


def notes(job: Job, branch: str) -> Iterator[str]:
    if same := _with(job, CheckFinding.SAME):
        steps = {each.steps for each in same}
        over = f" in {counted(min(steps), 'step')}" if len(steps) == 1 and min(steps) > 1 else ""
        yield f"{names(same)} {'agree' if len(same) > 1 else 'agrees'} with {code(branch)}{over}."
    if partly := next((each for each in same if each.reason is Reason.UNREAD), None):
        yield f"That leaves out {code(partly.name + partly.part)}, which is {plain(partly.base)}."
    if new := _with(job, CheckFinding.NEW):
        yield f"{code(branch)} does not check {names(new)}, so that is not compared."


def _with(job: Job, finding: CheckFinding) -> list[CheckResult]:
    return [each for each in (job.result.checks if job.result else ()) if each.finding is finding]


def _subject(job: Job, check: CheckResult) -> str:
    return f"{code(check.name + check.part)} in {plain(job.name)}"


def _where(check: CheckResult) -> str:
    rank = f" on rank {check.rank}" if check.rank else ""
    if check.loop is None:
        return (f" in call {check.step + 1}" if check.steps > 1 else "") + rank
    return f" at step {check.step}{rank}"


def _differs(job: Job, check: CheckResult, branch: str) -> str:
    is_obvious = check.loop is None or check.loop == "throughput" or check.loop.startswith("pytest ")
    loop = "" if is_obvious else f" of {code(check.loop)}"
    return f"{_subject(job, check)} differs from {code(branch)}{_where(check)}{loop}"


def _has_size(check: CheckResult) -> bool:
    return check.size is not None and check.size < _FAR


def _how(check: CheckResult, branch: str) -> str:
    """Finish the sentence that `_differs` begins."""
    sides = f"is {code(check.head)}, and {code(check.base)} on {code(branch)}"
    others = _elsewhere(check)
    if check.reason is Reason.MISSING:
        return f": it is no longer checked there.{others}"
    if check.reason is Reason.TEXT:
        return f": it is another {plain(check.head)}.{others}"
    if not _has_size(check):
        zero = ": it is not zero, as it was" if check.base == check.head else f": it {sides}"
        return f"{zero}.{others}"
    values = "" if check.base == check.head else f" It {sides}."
    allowed = _share(check.allowed) if (check.allowed or 0) > _EXACT else "no difference"
    return f" by {_share(check.size)}, where {allowed} is allowed.{values}{others}"


def _elsewhere(check: CheckResult) -> str:
    """Describe what else differs under the same name, since an acceptance covers that too."""
    parts = f" {check.differing_parts:,} of its parts differ." if check.differing_parts > 1 else ""
    ways = [_WAYS[each] for each in check.reasons if each in _WAYS and each is not check.reason]
    if check.largest > _MUCH_LARGER * (check.size or 0):
        ways.insert(0, f"differs by up to {_share(check.largest)}" if check.largest < _FAR else "is no longer zero")
    return parts + (f" In other steps or parts it {series(ways)}." if ways else "")


def _warning(job: Job, check: CheckResult, branch: str) -> str:
    subject = _subject(job, check)
    if check.finding is CheckFinding.DIFFERS:
        return f"{_differs(job, check, branch)}{_how(check, branch)} This check is only shown, and cannot fail."
    if check.finding is CheckFinding.UNSTEADY:
        rarely = f"That happened in {check.differing_pairs} of {counted(check.pairs, 'pair')}, too few to fail."
        return f"{_differs(job, check, branch)}{_how(check, branch)} {rarely}"
    if check.finding is CheckFinding.UNCHECKED:
        unread = f"it is {plain(check.base)}, which `check` cannot read. Pass numbers, arrays or text"
        why = _WHY_UNCHECKED.get(check.reason or Reason.UNREAD, unread)
        return f"{subject} was not compared{' in full' * bool(check.steps)}, because {why}."
    if check.reason is Reason.STEPS_BEFORE:
        return f"{subject} was not compared, because it depends on how many steps ran before. Give the loop a `count`."
    if check.reason is Reason.AMPLIFIED:
        moves = f"rounding alone moves it by {_share(check.size)} on {code(branch)}"
        return f"{subject} is too sensitive to compare{_where(check)}: {moves}. No step shows a greater difference."
    amount = f" by {_share(check.size)}" if _has_size(check) else ""
    advice = _HOW_TO_SEED + _IF_SEEDED * bool(check.step)
    return f"{subject} is too random to compare{_where(check)}: {code(branch)} differs from itself{amount}. {advice}"


def _share(share: float | None) -> str:
    """Format a share of any size with two significant digits, which `percent` does not."""
    percentage = 100 * (share or 0)
    if 0 < percentage < 1e-3:
        return f"{share:.1e}"
    return f"{percentage:,.0f}%" if percentage >= 10 else f"{percentage:.2g}%"
