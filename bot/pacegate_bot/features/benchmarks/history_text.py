"""The text of the issues about the default branch: a benchmark that has crept past its tolerance, or a failing job."""

from collections.abc import Sequence

from pacegate_bot.messages.build.report import THIS_COMMIT, report, reproduce
from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import code, commit, paragraphs, series
from pacegate_bot.model.history import Breakage, Creep


def issue(creeps: Sequence[Creep], links: Links, is_pinned_in_config: bool) -> tuple[str, str]:
    names, branch = series(each.job.name for each in creeps), creeps[0].build.base_ref
    next_step = (
        "To accept this speed, move `history.reference` in `.github/pacegate.yaml`."
        if is_pinned_in_config
        else "Closing this issue accepts this speed: the newest measured commit becomes the reference."
    )
    body = paragraphs(
        f"{code(branch)} is slower than its reference commit by more than the tolerance, in two builds in a row. "
        "Changes that each pass the gate can add up to this.",
        *(_section(each, links) for each in creeps),
        next_step,
    )
    return f"{names} on {branch} has crept past its tolerance", body


def _section(creep: Creep, links: Links) -> str:
    build = creep.build
    return paragraphs(
        report([creep.job], build.base_sha[:7], head=THIS_COMMIT),
        f"It crossed the tolerance in {links.to_commits(creep.last_good_sha, creep.first_bad_sha)}. "
        f"The slowdown has built up since the reference, {commit(build.base_sha)}: "
        f"{links.to_commits(build.base_sha, build.head_sha)}.",
        reproduce(build, creep.job),
    )


def broken(breakage: Breakage, links: Links) -> tuple[str, str]:
    build, job, good = breakage.build, breakage.job, breakage.last_good
    here = links.within(build)
    since = good and links.to_commits(good.head_sha, build.head_sha)
    body = paragraphs(
        f"{code(job.name)} fails on {code(build.base_ref)} at {commit(build.head_sha)}, in {here.to_build()}. "
        + (f"The commits since it last passed: {since}." if since else "It has not passed there recently."),
        report([job], build.base_ref, here, head=THIS_COMMIT),
        "No other issue is opened for this job until it has passed again.",
    )
    return f"{job.name} fails on {build.base_ref}", body
