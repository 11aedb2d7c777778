"""The checklist comment, and its instructions about the title, description and commits."""

import shlex
from collections.abc import Mapping, Sequence

from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import bullets, code, commit, fenced, link, paragraphs, plain, series
from pacegate_bot.model.commits import Commit
from pacegate_bot.model.decision import ChecklistItem
from pacegate_bot.settings.checklist import TitleRule

_SOMETHING = "**Checklist.** Here is what is left for you to do. I will keep this comment up to date."
_NOTHING = "**Checklist.** Nothing on it is left for you to do."


def welcome(login: str, custom_text: str | None) -> str:
    """Greet a first-time contributor. `custom_text` is Markdown from the maintainers, so it is not escaped."""
    return paragraphs(f"👋 Welcome, {code(login)}, and thank you for your first pull request here!", custom_text)


def checklist(greeting: str | None, tasks: Sequence[ChecklistItem], tracked: Mapping[str, str]) -> str:
    undone = sorted((each for each in tasks if each.how), key=lambda each: not each.is_authors)
    done = " · ".join(each.title for each in tasks if not each.how)
    is_authors = any(each.is_authors for each in undone)
    return paragraphs(
        greeting,
        _SOMETHING if is_authors else _NOTHING,
        *(paragraphs(f"#### {'❌' if each.is_authors else '⏳'} {each.title}", each.how) for each in undone),
        f"✅ {done}" if done else None,
        f"Tracked in {series((link(plain(key), url) for key, url in tracked.items()), limit=20)}." if tracked else None,
    )


def title(rule: TitleRule) -> str:
    return rule.hint or f"Please edit the title so that it matches the pattern {code(rule.pattern)}."


def sections(empty: Sequence[str]) -> str | None:
    headings = f"heading{'s' * (len(empty) > 1)} " + series((f"**{plain(name)}**" for name in empty), limit=20)
    return f"Please edit the description, and write something under the {headings}." if empty else None


def boxes(unticked: Sequence[str], deleted: Sequence[str]) -> str | None:
    """Ask for boxes to be ticked, or restored in the `deleted` sections. An empty name means the whole description."""
    where = series(f"under **{plain(name)}**" if name else "in the description" for name in deleted)
    request = "Please tick these boxes in the description, or ~~strike out~~ those that do not apply:"
    listed = paragraphs(request, bullets([plain(text) for text in unticked], 10)) if unticked else None
    return paragraphs(f"Please put the template's boxes back {where}." if deleted else None, listed) or None


def fixups(commits: Sequence[Commit], branch: str, links: Links) -> str | None:
    rebase = "git -c sequence.editor=: rebase --interactive --autosquash FETCH_HEAD"
    return _rebasing("Please squash these into the commits that they fix:", commits, rebase, branch, links)


def merges(commits: Sequence[Commit], branch: str, links: Links) -> str | None:
    request = "Please rebase instead of merging, to drop these:"
    return _rebasing(request, commits, "git rebase FETCH_HEAD", branch, links)


def _rebasing(request: str, commits: Sequence[Commit], rebase: str, branch: str, links: Links) -> str | None:
    if not commits:
        return None
    fetch = shlex.join(["git", "fetch", links.repository.clone_url, branch])
    return paragraphs(
        request,
        bullets([f"{commit(each.sha)} {code(each.subject[:72])}" for each in commits], 10),
        fenced(f"{fetch}\n{rebase}\ngit push --force-with-lease"),
    )
