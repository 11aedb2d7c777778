"""Reads and formats the settings file of NAME=value lines. It is also a valid EnvironmentFile for systemd."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

VARIABLE = "PACEGATE_SETTINGS_FILE"


class SettingsError(Exception):
    """The service cannot start as it is configured."""


def location() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    # Path.expanduser raises for a user with no home, as in many containers.
    return Path(os.path.expanduser(os.environ.get(VARIABLE) or f"{folder}/pacegate/settings.env"))  # noqa: PTH111


def is_present() -> bool:
    return os.path.isfile(location())  # noqa: PTH113 - a home that may not be entered holds no file of ours


def read() -> dict[str, str]:
    """Returns the file's variables. A missing file is an error only if PACEGATE_SETTINGS_FILE names it."""
    if not is_present() and not os.environ.get(VARIABLE):
        return {}
    try:
        text = location().read_bytes().decode("utf-8-sig", "replace")
    except OSError as error:
        raise SettingsError(f"The settings file {location()} cannot be read: {error.strerror}.") from None
    lines = list(parse_stream(io.StringIO(text)))
    for line in lines:
        if line.error or (line.key and line.value is None):
            blanks = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise SettingsError(f"{location()}:{line.original.line + blanks}: expected NAME=value or NAME='value'")
    return {line.key: line.value for line in lines if line.key and line.value}


def as_text(variables: Mapping[str, str]) -> str:
    """Formats one variable per line, in single quotes so that systemd, a shell and `read` all keep a key's \\n."""
    escaped = {name: value.strip().replace("\r", "").replace("\n", "\\n") for name, value in variables.items()}
    return "".join(f"{name}='{value}'\n" for name, value in escaped.items())
