"""Renders the imported config and its notes as YAML text."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from pacegate_bot.model.problems import Problem
from pacegate_bot.settings.config import CONFIG_PATH, Config, read_config
from pacegate_bot.settings.yaml_loader import SIZE_LIMIT

_MAX_NOTE_BYTES = SIZE_LIMIT // 10  # comments count towards the limit on the file
_WRAPPER = textwrap.TextWrapper(118, subsequent_indent="      ", break_long_words=False, break_on_hyphens=False)


class _Dumper(yaml.SafeDumper):
    """Lays YAML out as a person would: indented lists, short ones on one line, and scripts as blocks."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_short = all(isinstance(each, str) for each in data) and len(str(data)) < 90
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_short)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def as_yaml(settings: Mapping[str, Any]) -> str:
    return "\n".join(
        yaml.dump({key: settings[key]}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
        for key in sorted(settings, key=list(Config.model_fields).index)
    )


def load(text: str) -> Config:
    return read_config({CONFIG_PATH: text.encode()})


def note_lines(not_carried: Iterable[Problem], changed: Iterable[Problem]) -> list[str]:
    lines = []
    for title, notes in (("Not carried:", set(not_carried)), ("Changes in meaning:", set(changed))):
        if notes:
            lines += [title, *(f"  {_printable(str(note))}" for note in sorted(notes)), ""]
    return lines


def config_text(name: str, settings: Mapping[str, Any], notes: list[str]) -> str:
    """Render the config with its notes as a header comment. Raises `InvalidFile` if the bot could not read it."""
    title = _printable(f"Imported from Prow's settings for {name}." if name else "Imported from Prow's settings.")
    if len("\n".join(notes).encode()) > _MAX_NOTE_BYTES:
        notes = ["What was not carried is too long to list here. The import prints it on standard error."]
    lines = "\n".join(map(_WRAPPER.fill, [title, "", *notes])).rstrip().splitlines()
    comment = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    text = f"{comment}\n{as_yaml(settings)}" if settings else comment
    load(text)
    return text


def _printable(text: str) -> str:
    """Escape control characters, so that a line break in a job's name cannot end the comment that quotes it."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
