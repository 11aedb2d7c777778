"""Validates a pull request's edits to OWNERS files, with the same loader that will read them after the merge."""

from collections.abc import Sequence

from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import bullets, code, link, paragraphs, plain
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.annotations import Annotation
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check, Decision, LabelIntent, Notice, from_author
from pacegate_bot.model.problems import Problem
from pacegate_bot.owners import audit
from pacegate_bot.owners.files import Role
from pacegate_bot.owners.tree import OwnersTree
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_runner.figures import counted

_REPLACES_CODEOWNERS = (
    "any OWNERS file turns CODEOWNERS off, and the root would then have no approver. "
    "Add a root OWNERS too, or first list this directory in the config's owners.ignored_directories"
)
_LEAVES_NO_OWNERS = (
    "without this file's owners the repository has none, so anyone with write access could approve anything. "
    "Keep an OWNERS file at the root, or a CODEOWNERS file"
)

LABEL = "do-not-merge/invalid-owners-file"


def rule(context: RuleContext) -> Decision:
    after, paths, sha = context.change.owners_after, set(context.change.paths), context.pull.head_sha
    before = context.policy.owners
    # An edit of the aliases or the config can break a file that it does not touch.
    old = {each for each in audit.errors(before) if each.path not in paths} if after else set()
    errors = [each for each in _errors(before, after) if each not in old] if after else []
    warnings = [each for each in _new_warnings(context, after) if each.path in paths] if after else []
    text = _report(errors, warnings, sha, context.links)
    notice = Notice(text, task="OWNERS files" if errors else "") if text else None
    decision = Decision(labels={LABEL: LabelIntent.exactly_if(errors)}, notices={"owners": notice})
    if not errors:
        return decision
    name, title = f"{CONTEXT}/owners", f"{counted(len(errors), 'error')} in OWNERS files"
    marks = tuple(Annotation(each.path, each.line, "failure", each.message) for each in errors)
    check = Check(f"owners-{sha}", name, sha, State.FAILED, title, text, None, annotations=marks, only_annotates=True)
    requirement = from_author("valid OWNERS files", "fix the OWNERS files", is_failure=True)
    return decision | Decision(requirements=(requirement,), checks=(check,))


def _errors(before: OwnersTree, after: OwnersTree) -> list[Problem]:
    errors, lockout = audit.errors(after), audit.root_without_approvers(after)
    if lockout and before.codeowners:
        return [*errors, *(Problem(path, 1, _REPLACES_CODEOWNERS) for path in after.files)]
    if _names_anyone(before) and not (after.has_owners_files or after.broken or _names_anyone(after)):
        return [*errors, *(Problem(path, 1, _LEAVES_NO_OWNERS) for path in before.files)]
    # Do not blame this pull request if the root had no approver before it.
    was_owned = before.has_owners_files and not audit.root_without_approvers(before)
    return [*errors, lockout] if lockout and was_owned else errors


def _names_anyone(tree: OwnersTree) -> bool:
    return any(entry.names[Role.APPROVERS] for file in tree.files.values() for entry in file.entries)


def _new_warnings(context: RuleContext, after: OwnersTree) -> list[Problem]:
    """Return the warnings that this pull request introduces. `pacegate owners audit` reports the existing ones."""

    def found_in(tree: OwnersTree) -> list[Problem]:
        return sorted({*audit.warnings(tree), *audit.names_that_do_not_count(tree, context.roster)})

    old = {(each.path, each.message) for each in found_in(context.policy.owners)}
    return [each for each in found_in(after) if (each.path, each.message) not in old]


def _report(errors: Sequence[Problem], warnings: Sequence[Problem], sha: str, links: Links) -> str:
    def place(problem: Problem) -> str:
        return link(code(f"{problem.path}:{problem.line}"), links.file(sha, problem.path, problem.line))

    def listing(heading: str, problems: Sequence[Problem]) -> str | None:
        lines = [f"{place(each)}: {plain(each.message, 300)}" for each in problems]
        return paragraphs(heading, bullets(lines, 30)) if lines else None

    return paragraphs(
        listing(
            "⚠️ **This pull request's OWNERS files have errors.** `pacegate check` shows them in a checkout.", errors
        ),
        listing("ℹ️ These lines may not do what you mean, but they do not block merging:", warnings),
    )


FEATURE = Feature(rule=rule)
