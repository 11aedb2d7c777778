"""Builds the pip commands that install a Python project, with its test or benchmark requirements."""

import re
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from pacegate.starter.project import Project

TESTS = ("test", "tests", "testing", "pytest")
BENCHMARKS = ("benchmark", "benchmarks", "benchmarking", "bench", "asv", "codspeed")

_DEVELOPMENT = ("dev", "develop", "development")  # a last resort, since it installs linters too
_RUNTIME = r"^requirements(/(base|default|common|main|runtime))?\.txt$"
_PIP_WITH_GROUPS = "pip>=25.1"


def install_commands(project: Project, purposes: Sequence[Sequence[str]], tools: Iterable[str] = ()) -> str | None:
    """Return the pip commands. Each purpose lists the names that its requirements file, extra or group may have.

    The checkout is installed last, so that no requirement replaces it with a release, and in a separate command,
    since a requirements file may pin hashes.
    """
    found = [_named(project, names) for names in purposes]
    if TESTS in purposes and not any(found[purposes.index(TESTS)]):
        found.append(_named(project, _DEVELOPMENT))
    files, groups, extras, packages = ([name for each in found for name in each[kind]] for kind in range(4))
    first = [word for path in (*project.find(_RUNTIME), *files) for word in ("-r", path)]
    first += [word for group in groups for word in ("--group", group)]
    is_installable = "setup.py" in project.paths or _pyproject(project).keys() & {"project", "build-system"}
    checkout = ["-e", f".[{','.join(extras)}]" if extras else "."] if is_installable else []
    steps = [_PIP_WITH_GROUPS] * bool(groups), first, [*checkout, *dict.fromkeys([*tools, *packages])]
    return " && ".join(shlex.join(["pip", "install", *words]) for words in steps if words) or None


def _named(project: Project, names: Sequence[str]) -> tuple[list[str], list[str], list[str], list[str]]:
    """Find the requirements files, dependency groups, extras and Poetry groups' packages with one of these names."""
    name, declared = f"({'|'.join(names)})", _pyproject(project)
    beside = rf"(\.[^/]+/|ci/|requirements/)?(requirements[-_.]{name}|{name}[-_]requirements)"
    files = project.find(rf"^({beside}|requirements/{name}|{name}/requirements)\.txt$")
    groups = [each for each in names if each in _table(declared, "dependency-groups")]
    extras = [each for each in names if each in _extras(project)]
    poetry = [_table(declared, "tool", "poetry", "group", each, "dependencies") for each in names]
    return files, groups, extras, [package for group in poetry for package in group]


def _extras(project: Project) -> set[str]:
    declared = _pyproject(project)
    section = re.search(r"^\[options\.extras_require\](.*?)(^\[|\Z)", project.text("setup.cfg"), re.M | re.S)
    argument = re.search(r"extras_require\s*=\s*(\{.*?\})", project.text("setup.py"), re.S)
    return {
        *_table(declared, "project", "optional-dependencies"),
        *_table(declared, "tool", "setuptools", "dynamic", "optional-dependencies"),
        *_table(declared, "tool", "poetry", "extras"),
        *re.findall(r"^([\w-]+)\s*=", section[1] if section else "", re.M),
        *re.findall(r"""["']([\w-]+)["']\s*:""", argument[1] if argument else ""),
    }


def _pyproject(project: Project) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(project.text("pyproject.toml"))
    return {}


def _table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return the nested TOML table at `keys`, or an empty one."""
    for key in keys:
        document = inner if isinstance(inner := document.get(key), dict) else {}
    return document
