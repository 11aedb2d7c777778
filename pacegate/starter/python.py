"""Detects a Python project's jobs: pytest, pytest-benchmark, pytest-codspeed, asv and `pacegate_bench` scripts."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from pacegate.starter.project import Job, Project
from pacegate.starter.requirements import BENCHMARKS, TESTS, install_commands

_TEST_FILES = r"(^|/)(tests?_[^/]*|[^/]*_test)\.py$"
_TAKES_BENCHMARK = r"def test\w*\([^)]*\bbenchmark\b"
_PYTEST_SETTINGS = r"^(pyproject\.toml|setup\.cfg|tox\.ini|pytest\.(ini|toml))$"
# CodSpeed's default is 4 s a benchmark. The gate handles noise better with many short pairs than with long runs.
_CODSPEED = "--codspeed --codspeed-mode=walltime --codspeed-warmup-time=0.02 --codspeed-max-time=0.1"
_ASV_MACHINE = "--machine pacegate"  # the host's name differs between `setup` and a sandbox without the network
_JSON_STRING = r'("(?:\\.|[^"\\])*")'


def python_jobs(project: Project) -> Iterator[Job]:
    yield from _pytest(project)
    yield from _asv(project)
    for script in project.find(r"(?i)(bench|perf|train).*\.py$", r"^(import|from) pacegate_bench\b")[:3]:
        name = re.sub(r"[^\w-]", "-", PurePosixPath(script).stem, flags=re.ASCII)[:50]
        name = name if name.startswith("bench") else f"bench-{name}"
        yield Job(
            name, f"python {shlex.quote(script)}", "", install_commands(project, [TESTS, BENCHMARKS]), is_benchmark=True
        )


def _pytest(project: Project) -> Iterator[Job]:
    plugin, timed = "pytest-benchmark", project.find(_TEST_FILES, _TAKES_BENCHMARK)
    if project.find(rf"{_PYTEST_SETTINGS}|^setup\.py$|requirements.*\.txt$|^\.github/workflows/", "pytest[-_]codspeed"):
        plugin, timed = "pytest-codspeed", project.find(_TEST_FILES, rf"{_TAKES_BENCHMARK}|\bmark\.benchmark\b")
    tools = ("pytest", plugin) if timed else ("pytest",)
    if project.find(_TEST_FILES):
        skip = " --benchmark-skip" * ("pytest-benchmark" in tools)
        setup = install_commands(project, [TESTS], tools)
        yield Job("pytest", f"python -m pytest --junitxml=report.xml{skip}", r"pytest|\b[tn]ox\b|unittest", setup)
    if timed:
        no_coverage = ["--no-cov"] if project.find(_PYTEST_SETTINGS, r"(?s)addopts\s*=[^\[]*?\[?[^\[]*?--cov\b") else []
        folders = sorted({PurePosixPath(path).parent for path in timed})  # which `testpaths` may leave out
        outermost = [str(folder) for folder in folders if not set(folder.parents) & set(folders)]
        rest, setup = shlex.join([*no_coverage, *outermost]), install_commands(project, [TESTS, BENCHMARKS], tools)
        if plugin == "pytest-codspeed":
            yield Job(plugin, f"python -m pytest {_CODSPEED} {rest}", "", setup, is_benchmark=True)
        else:
            command = f"python -m pytest --benchmark-only --benchmark-json=bench.json {rest}"
            yield Job(plugin, command, "", setup, is_benchmark=True, results="bench.json")


def _asv(project: Project) -> Iterator[Job]:
    for path in sorted(project.find(r"(^|/)asv\.conf\.jsonc?$"), key=len)[:1]:
        install = install_commands(project, [BENCHMARKS], ["asv", *_asv_requirements(project.text(path))])
        config = f" --config {shlex.quote(path)}" * ("/" in path)
        command = f"COLUMNS=200 asv run -E existing {_ASV_MACHINE} --show-stderr{config}"  # COLUMNS keeps names whole
        yield Job("asv", command, "", f"{install} && asv machine --yes {_ASV_MACHINE}", is_benchmark=True)


def _asv_requirements(settings: str) -> list[str]:
    """Return the packages in asv's `matrix`, which asv does not install into an existing environment."""
    for unwanted in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):  # asv allows comments and trailing commas
        settings = re.sub(f"{_JSON_STRING}|{unwanted}", lambda found: found[1] or "", settings, flags=re.DOTALL)
    try:
        matrix = json.loads(settings)["matrix"]
        listed = {**matrix, **matrix.get("req", {})}
    except (ValueError, LookupError, TypeError):
        return []
    wanted = (name for name, versions in listed.items() if versions not in (None, [None]))
    return [name.removeprefix("pip+") for name in wanted if name not in ("req", "env", "env_nobuild")]
