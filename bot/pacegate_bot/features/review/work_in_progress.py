"""Blocks merging while a pull request is a draft, or its title says WIP or "do not merge"."""

import re

from pacegate_bot.model.decision import Decision, LabelIntent, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

LABEL = "do-not-merge/work-in-progress"

_WIP = re.compile(r"(wip|work[ -]in[ -]progress)(?!\w|-\d)", re.IGNORECASE)  # WIP-12 is a tracker key
_DO_NOT_MERGE = re.compile(r"do([ _-]?not|n[\u2019']?t)[ _-]?merge(?!\w)", re.IGNORECASE)
_BRACKETED = re.compile(r"[\[({<\u3010\uff08]([^\[\](){}<>\u3010\u3011\uff08\uff09]*)[\])}>\u3011\uff09]")
_PREAMBLE = re.compile(r"([A-Za-z][A-Za-z0-9]*-\d+\b|#\d+\b|[\W_])*")  # tracker keys, symbols and spaces
_KIND = re.compile(r"[\w/-]+\s*!?:\s*")  # as in `feat:`
# "Don't merge adjacent blocks" describes a change. These endings make the phrase a request not to merge.
_REQUEST_ENDING = re.compile(
    r"\s*$|\s*[^\w\s`'\"]|\s+[A-Z][a-z]+\s|(?i:\s+(yet|me|until|before|please|just|for now|test|testing|wip)\b)"
    r"|(?i:\s+(this|it)(\s*$|\s*[^\w\s]|\s+(pr|one|yet|until)\b))"
)


def is_marked(title: str) -> bool:
    """Whether the title marks the pull request as unfinished, in a bracketed tag, at its start or at its end."""
    tags = (part for tag in _BRACKETED.findall(title) for part in re.split(r"[,/|:;]", tag))
    if any(_WIP.match(words) or _DO_NOT_MERGE.match(words) for words in map(_after_preamble, tags)):
        return True
    rest = _after_preamble(_BRACKETED.sub(" ", title))
    if (kind := _KIND.match(rest)) and _WIP.match(rest, kind.end()):
        return True
    if phrase := _DO_NOT_MERGE.match(rest):
        return "M" in phrase[0] or bool(_REQUEST_ENDING.match(rest, phrase.end()))
    ending = re.split(r"\s[-|]\s|[,.!:]\s", rest)[-1].strip(" .!")
    return bool(_WIP.match(rest) or _WIP.fullmatch(ending) or _DO_NOT_MERGE.fullmatch(ending))


def _after_preamble(text: str) -> str:
    return _PREAMBLE.sub("", text, count=1)


def rule(context: RuleContext) -> Decision:
    if not context.config.labels.work_in_progress:
        return Decision()
    requirements = [from_author("to leave draft", "mark it ready for review")] * context.pull.is_draft
    requirements += [from_author("a title not marked WIP", "finish it")] * is_marked(context.snapshot.title)
    return Decision(requirements=tuple(requirements), labels={LABEL: LabelIntent.exactly_if(requirements)})


FEATURE = Feature(rule=rule)
