"""Blocks merging while a pull request changes paths in `labels.blocked_paths`, as Prow's blockade plugin does."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import bullets, code, paragraphs
from pacegate_bot.model.decision import Decision, LabelIntent, Notice, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_runner import regex
from pacegate_runner.globs import matching

LABEL = "do-not-merge/blocked-paths"


def rule(context: RuleContext) -> Decision:
    blockades, paths, found = context.config.labels.blocked_paths, context.change.paths, []
    for each in (each for each in blockades if context.is_on_branch(each.branches)):
        exempt = _matching(each.except_paths, each.except_patterns, paths)
        if blocked := _matching(each.paths, each.patterns, paths) - exempt:
            found.append(paragraphs(bullets([code(path) for path in sorted(blocked)], 10), each.explanation))
    comment = paragraphs("⛔ This pull request cannot merge while it changes these blocked paths:", *found)
    return Decision(
        requirements=(from_author("the blocked paths left alone", "take out the changes to blocked paths"),)
        if found
        else (),
        labels={LABEL: LabelIntent.exactly_if(found)} if blockades else {},
        notices={"blocked-paths": Notice(comment, task="Blocked paths") if found else None},
    )


def _matching(globs: Sequence[str], expressions: Sequence[str], paths: Sequence[str]) -> set[str]:
    searched = (path for each in map(regex.compiled, expressions) for path in paths if each.search(path))
    return {*searched, *(matching(globs, paths) if globs else ())}


FEATURE = Feature(rule=rule)
