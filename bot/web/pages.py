"""The pages that comments link to."""

from flask import Blueprint, Response, abort, render_template
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.engine.service import Service
from bot.messages import help as texts
from bot.messages.builds import check_title, report
from bot.messages.markup import paragraphs, unfolded
from bot.rules.table import COMMANDS
from bot.settings.config import Config
from bot.store import builds, logs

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

    @blueprint.get("/builds/<int(max=9223372036854775807):build_id>")
    def build_page(build_id: int) -> str:
        found = builds.find(database, build_id)
        if found is None or found[0].private:  # nobody can sign in, so nobody may see a private build
            abort(404, "no public repository has this build")
        repository, number, build = found
        jobs = [
            {
                "name": job.name,
                "title": check_title(job),
                "report": report([job], build.base_ref if number else build.base_sha[:7], with_logs=False)
                if job.result and job.result.metrics
                else "",
                "log": logs.read(database, job.id),
            }
            for job in build.jobs
        ]
        return render_template("build.html", repository=repository, number=number, build=build, jobs=jobs)

    return blueprint
