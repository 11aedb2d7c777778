"""A pull request's page: its missing requirements, who can meet them, its builds, and its history."""

from dataclasses import asdict

from flask import abort

from pacegate_bot.model.facts import Repository
from pacegate_bot.model.summary import Summary
from pacegate_bot.web.pages.builds import in_brief, with_waivers
from pacegate_bot.web.pages.site import NUMBER, REPOSITORY, Data, Site, about
from pacegate_bot.web.pages.timeline import timeline

_BUILDS = 50


def add_to(site: Site) -> None:
    @site.page(f"{REPOSITORY}/pulls/<{NUMBER}:number>", "pull.html")
    def pull(owner: str, name: str, number: int) -> Data:
        repository = site.repository(owner, name)
        if (history := site.queries.pull_history(repository, number, _BUILDS)) is None:
            abort(404, "Pacegate has not seen this pull request.")
        if history.is_gone:
            abort(404, "GitHub no longer has this pull request.")
        summary = history.summary
        return headline(repository, number, summary) | {
            "repository": about(repository),
            "head_sha": summary.head_sha,
            "merge_commit": summary.merge_commit,
            "is_in_shadow": summary.is_in_shadow,
            "is_out_of_date": history.is_failing,
            "needs": [asdict(each) for each in summary.needs],
            "builds": [in_brief(with_waivers(each, summary)) for each in reversed(history.builds)],
            "record": timeline(repository, history),
        }


def headline(repository: Repository, number: int, summary: Summary) -> Data:
    return {
        "number": number,
        "title": summary.title,
        "author": summary.author,
        "state": summary.state,
        "base_ref": summary.base_ref,
        "turn": summary.phase,
        "since": summary.since,
        "status": summary.status and {"state": summary.status.state, "description": summary.status.description},
        "path": f"/repos/{repository.full_name}/pulls/{number}",
        "github_url": f"{repository.html_url}/pull/{number}",
    }
