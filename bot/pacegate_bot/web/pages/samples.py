"""The `pacegate judge` command that a build's page offers for a job's samples."""

import shlex

from pacegate_bot.model.builds import Job
from pacegate_bot.web.pages.site import Data
from pacegate_runner.protocol import JobResult


def file_name(build_id: int, job: Job) -> str:
    return f"build-{build_id}-{job.name}.csv".replace("/", "_")


def how_to_judge(build_id: int, job: Job) -> Data:
    """Returns the command, and each thing outside the samples that the job's verdict depends on."""
    result, ruling = job.result or JobResult(), job.ruling
    caveats = {
        "It does not know that the result was accepted.": ruling.accepted_by,
        "It does not know that the job was overridden.": ruling.override,
        "The job failed for a reason that the samples do not show.": result.problem,
        "The job must run again, for the metrics that it left undecided.": ruling.is_unfinished,
        "An older runner measured this, so a change near the tolerance may be judged otherwise.": not result.schedule,
    }
    return {
        "command": shlex.join(["pacegate", "judge", file_name(build_id, job)]),
        "caveats": [words for words, applies in caveats.items() if applies],
    }
