"""Texts about a pull request's own changes to OWNERS files."""

from collections.abc import Sequence

from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import bullets, code, link, paragraphs, plain
from pacegate_bot.model.problems import Problem
from pacegate_runner.figures import counted

REPLACES_CODEOWNERS = (
    "any OWNERS file turns CODEOWNERS off, and the root would then have no approver. "
    "Add a root OWNERS too, or first list this directory in the config's owners.ignored_directories"
)
LEAVES_NO_OWNERS = (
    "without this file's owners the repository has none, so anyone with write access could approve anything. "
    "Keep an OWNERS file at the root, or a CODEOWNERS file"
)


def title(errors: Sequence[Problem]) -> str:
    return f"{counted(len(errors), 'error')} in OWNERS files"


def findings(errors: Sequence[Problem], warnings: Sequence[Problem], sha: str, links: Links) -> str:
    def place(problem: Problem) -> str:
        return link(code(f"{problem.path}:{problem.line}"), links.file(sha, problem.path, problem.line))

    def listing(heading: str, problems: Sequence[Problem]) -> str | None:
        lines = [f"{place(each)}: {plain(each.message, 300)}" for each in problems]
        return paragraphs(heading, bullets(lines, 30)) if lines else None

    return paragraphs(
        listing(
            "⚠️ **This pull request's OWNERS files have errors.** `pacegate check` shows them in a checkout.", errors
        ),
        listing("ℹ️ These lines may not do what you mean, though they block nothing:", warnings),
    )
