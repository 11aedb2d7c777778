"""Finds the Python project in a checkout: its distribution names and import names, for the import check."""

import configparser
import re
import sys
import time
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from pacegate_runner.git import Git
from pacegate_runner.workspace.folders import read_plain

# Folders of vendored code, tests and tools. Unrelated projects share these import names, so they are ignored.
_NOT_THE_PROJECT = re.compile(
    r"\..*|_*(vendor(ed)?|(third|3rd)[-_]?party|extern(als?)?|deps|subprojects|node_modules|site-packages|v?env"
    r"|tests?|testing|testdata|fixtures|bench(es|marks?)?|docs?|examples?|samples?|demos?|scripts?|tools?|utils?"
    r"|setup|conftest|noxfile|tasks|build)",
    re.IGNORECASE,
)
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_SETUP_NAME = re.compile(r"""\bsetup\((?:[^()]|\([^()]*\))*?\bname\s*=\s*["']([\w.-]+)["']""")
_SOURCE_FOLDERS = (".", "src", "python", "lib")
_HISTORY_COMMITS = 2000


@dataclass(frozen=True)
class Project:
    """The Python project in a checkout. Distribution names are normalised."""

    distributions: frozenset[str]  # declared at the checkout's root, or else in the job's workdir
    parts: frozenset[str]  # declared in subfolders; only if `distributions` is empty
    sources: Mapping[str, PurePath]  # the folder or file of each top-level import name
    files: frozenset[str]  # all committed files
    past_blobs: frozenset[str]  # git blob ids of the files' versions in recent history
    found_at: float

    @property
    def import_names(self) -> list[str]:
        """The names to watch. Distribution names are included for compiled modules, which have no .py source."""
        return sorted({*self.sources, *self.distributions, *self.parts} - sys.stdlib_module_names)

    @property
    def packages(self) -> list[str]:
        return [name for name, path in self.sources.items() if f"{path}/__init__.py" in self.files]


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def find_project(checkout: Path, workdir: str) -> Project | None:
    """Return the checkout's project, or None if it has no Python. This runs git, so call it before any job code."""
    git = Git(checkout)
    files = git.output("ls-files", "-z").decode(errors="surrogateescape").split("\0")[:-1]
    paths = [PurePath(name) for name in files if name.endswith((".py", *_MANIFESTS))]
    tops = PurePath(), PurePath(workdir)
    declared = {
        path.parent: normalised(name)
        for path in sorted(paths, key=lambda path: path.name, reverse=True)  # pyproject.toml comes last, and wins
        if path.name in _MANIFESTS and not _is_ignored(path.parent, ()) and (name := _declared_name(checkout, path))
    }
    main = {declared[top] for top in tops if top in declared}
    parts = set() if main else set(declared.values())
    sources = dict(_sources([path for path in paths if path.suffix == ".py"], [*tops, *declared], main | parts))
    if not (sources or declared):
        return None
    history = git("log", "--all", f"-{_HISTORY_COMMITS}", "--format=", "--raw", "--no-abbrev", "--no-renames")
    blobs = frozenset(re.findall(r"\b[0-9a-f]{40}\b", history))
    return Project(frozenset(main), frozenset(parts), sources, frozenset(files), blobs, time.time())


def _declared_name(checkout: Path, manifest: PurePath) -> str | None:
    text, name = (read_plain(checkout, manifest) or b"").decode(errors="replace"), None
    with suppress(tomllib.TOMLDecodeError, configparser.Error, AttributeError, RecursionError):
        if manifest.suffix == ".toml":
            tables = tomllib.loads(text)
            name = tables.get("project", {}).get("name") or tables.get("tool", {}).get("poetry", {}).get("name")
        elif manifest.suffix == ".cfg":
            (parser := configparser.RawConfigParser(strict=False)).read_string(text)
            name = parser.get("metadata", "name")
        elif found := _SETUP_NAME.search(text[:100_000]):
            name = found[1]
    return name if isinstance(name, str) else None


def _sources(
    modules: list[PurePath], homes: list[PurePath], declared: Collection[str]
) -> Iterator[tuple[str, PurePath]]:
    """Yield each import name with its path, deepest first, so that in a dict the one nearest the root wins."""
    packages = {path.parent for path in modules if path.name == "__init__.py"} - {PurePath()}
    roots = {home / folder for home in homes for folder in _SOURCE_FOLDERS}
    found = {package for package in packages if packages.isdisjoint(package.parents)}
    found |= {step for path in modules for step in (path, *path.parents[:-1]) if step.parent in roots}
    for path in sorted(found, key=lambda path: (-len(path.parts), path)):
        is_importable = path.stem.isidentifier() and path.name not in _SOURCE_FOLDERS
        if is_importable and not _is_ignored(path.with_suffix(""), declared):
            yield path.stem, path


def _is_ignored(path: PurePath, declared: Collection[str]) -> bool:
    return any(_NOT_THE_PROJECT.fullmatch(part) and normalised(part) not in declared for part in path.parts)
