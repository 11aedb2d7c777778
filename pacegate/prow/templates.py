"""Converts Tide's Go templates for commit messages into Pacegate's templates."""

import re

_FIELDS = {
    ".Title": "{title}",
    ".Number": "{number}",
    ".Body": "{body}",
    ".Author.Login": "{author}",
    ".BaseRef.Name": "{branch}",
}


def as_template(go: str) -> str | None:
    """Convert a Go template. Returns None if it does more than insert fields that Pacegate has."""
    parts = re.split(r"\{\{(.*?)\}\}", go, flags=re.DOTALL)
    texts, fields = parts[::2], []
    for index, action in enumerate(parts[1::2]):
        if not (match := re.fullmatch(r"(-\s)?\s*([.\w]+)\s*?(\s-)?", action)) or match[2] not in _FIELDS:
            return None
        fields.append(_FIELDS[match[2]])
        if match[1]:  # a dash trims the white space on its side
            texts[index] = texts[index].rstrip()
        if match[3]:
            texts[index + 1] = texts[index + 1].lstrip()
    escaped = (text.replace("{", "{{").replace("}", "}}") for text in texts)
    return "".join(text + field for text, field in zip(escaped, [*fields, ""], strict=True))
