"""Writes the message of a merge commit or a squash commit, from the templates in the config."""

import re
from collections.abc import Sequence

from pacegate_bot.commands.visible import HTML_COMMENT
from pacegate_bot.features.contributor.trailers import trailers
from pacegate_bot.features.review.lgtm import givers
from pacegate_bot.messages.skip_markers import without_skip_markers
from pacegate_bot.model.commits import Commit
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.settings.merge import MergeConfig

_ANY_TRAILER = re.compile(r"[\w-]+: \S.*")


def message_of(context: RuleContext, config: MergeConfig, method: Method, commits: Sequence[Commit]) -> tuple[str, str]:
    """Return the title and the body. A squash keeps the sign-offs and authors of the commits that it replaces."""
    snapshot = context.snapshot
    fields = {
        "title": snapshot.title,
        "number": snapshot.number,
        "body": HTML_COMMENT.sub("", snapshot.description.body).replace("\r\n", "\n").strip(),
        "author": snapshot.author,
        "branch": context.pull.base_ref,
        "url": snapshot.url,
        "reviewers": ", ".join(sorted(givers(context))),
        "approvers": ", ".join(sorted(login for login, given in context.approvals.items() if given)),
    }
    title, body = " ".join(config.title.format(**fields).split()), config.body.format(**fields).strip()
    body = _with_trailers(body, _credits(commits)) if method == "squash" else body
    if any(without_skip_markers(each) != each for each in (config.title, config.body)):
        return title, body  # the template itself asks for CI to be skipped
    return without_skip_markers(title), without_skip_markers(body)


def _credits(commits: Sequence[Commit]) -> list[str]:
    written = [each for each in commits if len(each.parents) < 2]
    authors = {each.author.address.lower(): each.author.person for each in written}
    found = [f"Co-authored-by: {person}" for person in authors.values() if len(authors) > 1]
    return found + [f"{key}: {who}" for each in commits for key, who in trailers(each.message)]


def _with_trailers(body: str, credits: Sequence[str]) -> str:
    """Add the credits to the body's last paragraph, which is the only place where git reads trailers."""
    text, _, last = body.rpartition("\n\n")
    has_trailers = all(map(_ANY_TRAILER.fullmatch, last.split("\n")))
    text, present = (text, last.split("\n")) if has_trailers else (body, [])
    unique: dict[str, str] = {}
    for line in (*present, *credits):
        unique.setdefault(line.lower(), line)
    return "\n\n".join(filter(None, (text, "\n".join(unique.values()))))
