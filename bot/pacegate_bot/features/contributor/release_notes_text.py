"""Texts about release notes."""

from pacegate_bot.messages.markdown import fenced, paragraphs

NOT_ASKED_FOR = "this repository does not ask for release notes."
MAY_NOT_WAIVE = "only the author, people with write access and members of the organisation can say that."
MAY_NOT_EDIT = "only people with write access and members of the organisation can. The author can edit the description."
HAS_A_NOTE = "the description has a release note. Change it to `NONE` if it is not needed."
NEEDS_A_BLOCK = "put the new note in the same comment, in a code block marked `release-note`."


def missing(is_deprecation: bool) -> str:
    return paragraphs(
        "Please add a release note to the description, like this:",
        fenced("```release-note\nWhat users will notice.\n```"),
        "A deprecation always needs one." if is_deprecation else "If users will notice nothing, write `NONE` in it.",
    )
