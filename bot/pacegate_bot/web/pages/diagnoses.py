"""The data that the pages show of a job's diagnoses: counts, causes, stacks and the links to traces."""

from urllib.parse import quote

from pacegate_bot.messages.build import diagnoses as say
from pacegate_bot.messages.build.metric_rows import rows_of
from pacegate_bot.messages.links import BuildLinks
from pacegate_bot.model.builds import Job
from pacegate_bot.store import stacks
from pacegate_bot.web.pages.site import Data, Site
from pacegate_runner.protocol import Artifact, JobResult


def downloadable(site: Site, build_id: int, job: Job, artifact: Artifact) -> Data:
    """Returns an artifact's name, size and path. The path is None once it has expired."""
    is_kept = job.artifacts_until is not None and job.artifacts_until > site.service.clock()
    path = f"/builds/{build_id}/artifacts/{job.id}/{quote(artifact.name)}"
    return artifact.model_dump() | {"path": path if is_kept else None}


def diagnoses_of(site: Site, job: Job, base: str, links: BuildLinks) -> list[Data]:
    """Returns the job's diagnoses without their stacks, in the report's order."""
    result = job.result or JobResult()
    numbers = {each.metric: number for number, each in enumerate(result.diagnoses, 1)}
    kept = {each.name: downloadable(site, links.build_id, job, each) for each in result.artifacts}
    return [
        each.diagnosis.model_dump(exclude={"stacks"})
        | {
            "number": (number := numbers[each.diagnosis.metric]),
            "path": f"/builds/{links.build_id}/diagnoses/{job.id}/{number}",
            "base_trace": kept.get(each.diagnosis.base_trace or ""),
            "head_trace": kept.get(each.diagnosis.head_trace or ""),
            "report": say.in_full(each, base, links),
        }
        for each in (say.diagnosed(rows_of([job])) if numbers else ())
    ]


def stacks_of(site: Site, job: Job, diagnosis: Data) -> list[Data]:
    return [each.model_dump() for each in stacks.load(site.database, job.id, diagnosis["number"])]
