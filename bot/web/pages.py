"""The pages that comments link to."""

from urllib.parse import quote

from flask import Blueprint, Response, abort, render_template
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.engine.service import Service
from bot.messages import help as texts
from bot.messages.builds import report
from bot.messages.job_states import check_title
from bot.messages.links import Links
from bot.messages.markup import paragraphs, unfolded
from bot.model.builds import Build, Job
from bot.model.facts import Repository
from bot.rules.table import COMMANDS
from bot.settings.config import Config
from bot.store import builds, files, logs

_BUILD = "/builds/<int(max=9223372036854775807):build_id>"
_MARKDOWN = MarkdownIt("js-default")  # escapes raw HTML


def routes(service: Service) -> Blueprint:
    blueprint = Blueprint("pages", __name__)
    database = service.store.database

    @blueprint.app_template_filter("markdown")
    def markdown(text: str) -> Markup:
        return Markup(_MARKDOWN.render(unfolded(text)))

    @blueprint.after_request
    def allow_no_scripts(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'self'"
        return response

    @blueprint.get("/help")
    def help_page() -> str:
        commands = texts.command_table(COMMANDS)
        process = paragraphs(texts.process(Config()), texts.BUILDS, texts.DEFAULTS)
        return render_template("help.html", process=process, syntax=texts.SYNTAX, commands=commands)

    def public_build(build_id: int) -> tuple[Repository, int, Build]:
        found = builds.find(database, build_id)
        if found is None or found[0].private:  # nobody can sign in, so nobody may see a private build
            abort(404, "no public repository has this build")
        return found

    @blueprint.get(_BUILD)
    def build_page(build_id: int) -> str:
        repository, number, build = public_build(build_id)
        base = build.base_ref if number else build.base_sha[:7]
        links = Links(repository, service.settings.public_url).within(build)
        runs = [(f"{job.name}, first try", job.first_try) for job in build.jobs if job.first_try]
        runs += [(job.name, job) for job in build.jobs] + [(f"{job.name} on {base}", job) for job in build.base_jobs]
        jobs = [
            {
                "name": name,
                "title": check_title(job),
                "report": report([job], base, links, with_logs=False) if _has_findings(job) else "",
                "artifacts": job.result.artifacts if job.result and not job.borrowed_from else (),
                "id": job.id,
                "log": logs.read(database, job.ran_as),
            }
            for name, job in runs
        ]
        return render_template("build.html", repository=repository, number=number, build=build, jobs=jobs)

    @blueprint.get(f"{_BUILD}/artifacts/<int:job_id>/<path:name>")
    def artifact(build_id: int, job_id: int, name: str) -> Response:
        build = public_build(build_id)[2]
        runs = [*build.all_jobs, *(job.first_try for job in build.jobs if job.first_try)]
        listed = (each for job in runs if job.id == job_id and job.result for each in job.result.artifacts)
        if not any(each.name == name for each in listed) or files.piece_at(database, job_id, name, 0) is None:
            abort(404, "this build has no such artifact, or it is no longer kept")
        # Always a download: a job's HTML must never be a page of this origin.
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2], safe='')}",
            "X-Content-Type-Options": "nosniff",
        }
        return Response(files.pieces(database, job_id, name), mimetype="application/octet-stream", headers=headers)

    return blueprint


def _has_findings(job: Job) -> bool:
    return bool(job.metrics or job.failures or (job.result and job.result.coverage))
