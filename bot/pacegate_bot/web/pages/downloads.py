"""The downloads of a job: its whole log, its samples as CSV, and its artifacts."""

from collections.abc import Iterable
from urllib.parse import quote

from flask import Response, abort

from pacegate_bot.store import files, logs
from pacegate_bot.web.pages.builds import BUILD, JOB, find_job, waived_job
from pacegate_bot.web.pages.samples import file_name
from pacegate_bot.web.pages.site import Site


def add_to(site: Site) -> None:
    @site.blueprint.get(f"{BUILD}/logs/{JOB}")
    def whole_log(build_id: int, job_id: int) -> Response:
        return Response(logs.pieces(site.database, find_job(site, build_id, job_id).ran_as), mimetype="text/plain")

    @site.blueprint.get(f"{BUILD}/samples/{JOB}.csv")
    def samples(build_id: int, job_id: int) -> Response:
        job = waived_job(site, build_id, job_id)
        from pacegate_runner.verdict.samples_csv import write_samples  # imported late, since it loads NumPy

        return _download([write_samples(job.result, job.spec.benchmark).encode()], file_name(build_id, job), "text/csv")

    @site.blueprint.get(f"{BUILD}/artifacts/{JOB}/<path:name>")
    def artifact(build_id: int, job_id: int, name: str) -> Response:
        result = find_job(site, build_id, job_id).result
        is_listed = result and any(each.name == name for each in result.artifacts)
        if not is_listed or files.piece_at(site.database, job_id, name, 0) is None:
            abort(404, "This build has no such artifact, or it is no longer kept.")
        return _download(files.pieces(site.database, job_id, name), name.rpartition("/")[2], "application/octet-stream")


def _download(content: Iterable[bytes], name: str, kind: str) -> Response:
    """Builds an attachment. It is never shown inline, since a job's HTML must not run on this origin."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, mimetype=kind, headers={"Content-Disposition": disposition})
