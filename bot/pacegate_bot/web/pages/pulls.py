"""A pull request's page: its missing requirements, who can meet them, its builds, and its history."""

import re
from dataclasses import asdict

from flask import abort

from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.ledger import CommandRecord, Head
from pacegate_bot.model.summary import Summary
from pacegate_bot.store.page_queries import PullHistory
from pacegate_bot.web.pages.builds import in_brief, with_waivers
from pacegate_bot.web.pages.site import NUMBER, REPOSITORY, Data, Site, about

_BUILDS = 50
# Maps a command's id, which the ledger stores, to the command as typed, without its arguments.
_WORDS = {each.id: re.sub(r" (?!cancel$).*", "", each.usage) for each in COMMANDS}
_WORDS |= dict.fromkeys(("label", "label-family", "label-mention"), "labels:")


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
            "is_in_shadow": summary.is_in_shadow,
            "is_out_of_date": history.is_failing,
            "needs": [asdict(each) for each in summary.needs],
            "builds": [in_brief(with_waivers(each, summary)) for each in reversed(history.builds)],
            "record": _timeline(repository, history),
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


def _timeline(repository: Repository, history: PullHistory) -> list[Data]:
    shas = {each.serial: each.sha for each in history.heads}
    # A GitHub review is recorded as both an lgtm and an approval. Show it once.
    commands = [each for each in history.entries if not (each.by_button and each.command.startswith("lgtm"))]
    commands.sort(key=lambda each: each.order)
    events = [_head_event(repository, each) for each in history.heads] + [
        _command_event(each, shas) for each in commands
    ]
    return sorted(events, key=lambda each: each["at"])


def _head_event(repository: Repository, head: Head) -> Data:
    return {
        "kind": "commit",
        "at": head.first_seen,
        "sha": head.sha,
        "base_ref": head.base_ref,
        "is_same_patch": head.patch_since != head.serial,
        "github_url": f"{repository.html_url}/commit/{head.sha}",
    }


def _command_event(entry: CommandRecord, shas: dict[int, str]) -> Data:
    return {
        "kind": "review" if entry.by_button else "command",
        "at": entry.at,
        "sha": shas.get(entry.head_serial or 0),
        "who": entry.author,
        "command": entry.command,
        "words": f"{_WORDS.get(entry.command, entry.command)} {entry.argument}".strip(),
        "github_url": entry.url if entry.url.startswith("http") else None,
    }
