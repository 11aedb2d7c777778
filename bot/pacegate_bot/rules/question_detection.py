"""Guesses whether a comment asks for something. In doubt it says no, since silence can get an issue closed."""

import re

from pacegate_bot.commands.visible import visible_lines
from pacegate_bot.model.facts import UserComment

_QUESTION = re.compile(r"[?\uff1f](?![\w=&])")  # not a URL's query
_PLEASE = re.compile(r"\bplease\b(?!,? (note|bear|wait|be patient|stay|hold|allow|give (me|us))\b)", re.IGNORECASE)
_AMONG_MAINTAINERS = re.compile(
    r"\b((I|we)(['\u2019]ll| will)|(should|shall|can|could|do) we|let me(?! know)|(any|some)(one|body))\b",
    re.IGNORECASE,
)
_AGREEMENT = re.compile(
    r"\b(thanks?( you)?|thx|ok(ay)?|lgtm|sgtm|(looks|sounds) good|makes sense|fair enough|got it|i see|ah|agreed"
    r"|great|nice|perfect|done|fixed|resolved)\b|\+1",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<!\w)@([\w/-]+)")


def _visible_text(comment: UserComment) -> str:
    return "\n".join(line.text for line in visible_lines(comment.body))


def _mentioned(text: str) -> set[str]:
    return {name.lower() for name in _MENTION.findall(text)}


def is_a_question(comment: UserComment) -> bool:
    return bool(_QUESTION.search(_visible_text(comment)))


def asks_only(comment: UserComment, login: str) -> bool:
    """Whether a comment asks `login` alone for something, unlike "Confirmed." or "A leak? I'll look"."""
    text = _visible_text(comment)
    is_a_request = _QUESTION.search(text) or _PLEASE.search(text)
    return bool(is_a_request) and not _AMONG_MAINTAINERS.search(text) and _mentioned(text) <= {login}


def needs_no_answer_from(comment: UserComment, login: str) -> bool:
    """Whether a thread's comment needs no answer from `login`: "OK, thanks!" or "@bo, why?", but not "Typo."."""
    rest, agreements = _AGREEMENT.subn("", comment.body)
    text = _visible_text(comment)
    is_for_others = bool(_mentioned(text) and _QUESTION.search(text)) and login not in _mentioned(text)
    return is_for_others or (agreements > 0 and not re.search(r"[\w?]", rest))
