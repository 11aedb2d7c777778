"""Finds and parses the package managers' config files that a job can see."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_NAMES = ("pip.conf", "uv.toml", "npmrc", ".npmrc", ".yarnrc.yml", "condarc", ".condarc", ".mambarc", "netrc", ".netrc")
_CARGO_NAMES = ("config", "config.toml", "credentials", "credentials.toml")
_USUAL_FOLDERS = ("", "etc", "pip", "uv", "conda", ".cargo", "share/pip")  # below a folder that a job sees
_SYSTEM_FOLDERS = (Path("/usr"), Path("/usr/local"))
_VARIABLES = ("pip_config_file", "uv_config_file", "npm_config_userconfig", "npm_config_globalconfig", "condarc")
_NETRC_VARIABLE = "NETRC"
_SIZE_LIMIT = 2**20
_SECTION = re.compile(r"\s*\[+([\w.\"-]+)\]+\s*")
_ASSIGNMENT = re.compile(r"""\s*(?://\S+?:(?=\w+\s*=))?["']?[@\w.:-]+?["']?\s*(?:=|:(?=\s|$))\s*""")


def read_all(mounts: Iterable[Path], variables: Mapping[str, str]) -> dict[Path, str]:
    """Return the text of each config file, by its real path."""
    found = [Path(value) for name, value in variables.items() if name.lower() in _VARIABLES or name == _NETRC_VARIABLE]
    for shown in (*mounts, *_SYSTEM_FOLDERS):
        # Tried by name, since a mount may be a data set with millions of files.
        below = (shown / folder / name for folder in _USUAL_FOLDERS for name in (*_NAMES, *_CARGO_NAMES))
        found += filter(_is_config, [shown, *below])
    texts = {}
    for path in found:
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _SIZE_LIMIT:
                texts[path.resolve()] = path.read_text(errors="surrogateescape")
    return texts


def is_netrc(text: str) -> bool:
    return re.search(r"^\s*(machine\s+[^\s=:]|default\s+(login|password)\s)", text, re.MULTILINE) is not None


def settings_in(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield for each line its key, prefixed with its section; the text before its value; and the rest.

    One loose parser serves INI, TOML, YAML and npmrc, since only URLs and passwords matter. A line without a key
    continues the previous one, and a comment has an empty key.
    """
    section = key = ""
    for line in text.splitlines(keepends=True):
        if header := _SECTION.fullmatch(line):
            section = key = header[1].replace('"', "") + "."
            yield key, line, ""
        elif line.lstrip().startswith(("#", ";")):
            yield "", "", line
        elif (lead := _ASSIGNMENT.match(line)) and not re.match(r"""\s*["']?[\w+]+://""", line):
            key = section + lead[0].strip().rstrip("=:").strip(" \"'")
            yield key, lead[0], line[lead.end() :]
        else:
            yield key, "", line


def _is_config(path: Path) -> bool:
    return path.name in _NAMES or ("cargo" in path.parent.name and path.name in _CARGO_NAMES)
