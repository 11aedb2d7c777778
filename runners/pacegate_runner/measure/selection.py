"""Rewrites a benchmark's command to run only some of its benchmarks, where the tool can select them.

Selecting too many is harmless. So is a rewrite that breaks the command: the whole command then runs instead.
"""

import re
import shlex
from collections.abc import Callable, Collection, Mapping

from pacegate_runner.formats.metric import Case

_LONGEST_COMMAND = 100_000  # Linux allows one argument 128 KiB
_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;&|)])+"""
_GO_BENCH = re.compile(rf"((?<!\S)--?(?:test\.)?bench)(?:=|\s+)({_WORD})")
_GOOGLE_FILTER = re.compile(rf"(?<!\S)--benchmark_filter={_WORD}")
_ASV_RUN = re.compile(r"(\basv\b[^;&|\n]*?\srun)(?!\S)([^;&|\n'\"]*(?:(?:'[^']*'|\"[^\"]*\")[^;&|\n'\"]*)*)")
_ASV_BENCH = re.compile(rf"\s(?:--bench(?:=|\s+)|-b\s*){_WORD}")
_PYTEST_KEYWORD = re.compile(r"[\w:+.\[\]\\/-]+")


def narrowed(command: str, cases: Collection[Case]) -> str | None:
    """Return the command for these cases, or None if it cannot be narrowed."""
    selected = command
    for tool in sorted({case.tool for case in cases}):
        selected = _NARROWERS[tool](selected, sorted({case.name for case in cases if case.tool == tool}))
    return selected if selected != command and len(selected) < _LONGEST_COMMAND else None


def _pytest(command: str, names: list[str]) -> str:
    """Select through PYTEST_ADDOPTS, which also reaches pytest inside scripts. The command's own -k overrides it."""
    option = shlex.join(["-k", " or ".join(dict.fromkeys(map(_keyword, names)))])
    return f'export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS:-}} "{shlex.quote(option)}\n{command}'


def _keyword(node_id: str) -> str:
    """Return the test's function name, with its parameters if -k can express them."""
    path, bracket, parameters = node_id.partition("[")
    function = path.rpartition("::")[2]
    return function + bracket + parameters if _PYTEST_KEYWORD.fullmatch(parameters) else function


def _google_benchmark(command: str, names: list[str]) -> str:
    expression = shlex.quote(f"^{_any_of(names)}$")
    return f"export BENCHMARK_FILTER={expression}\n" + _GOOGLE_FILTER.sub("", command)


def _go(command: str, names: list[str]) -> str:
    """Select top-level functions. Go matches each level of a name separately, so a sub-benchmark filter is kept."""
    functions = sorted({re.sub(r"-\d+$", "", name.partition("/")[0]) for name in names})

    def selecting(flag: re.Match[str]) -> str:
        _, slash, below = "".join(shlex.split(flag[2])).partition("/")
        return f"{flag[1]}={shlex.quote(f'^{_any_of(functions)}${slash}{below}')}"

    return _GO_BENCH.sub(selecting, command)


def _asv(command: str, names: list[str]) -> str:
    """Replace the command's own --bench options, since asv runs their union. Parameters follow a name in brackets."""
    expression = shlex.quote(rf"^{_any_of(names)}(\(|$)")
    return _ASV_RUN.sub(lambda run: f"{run[1]} --bench {expression}{_ASV_BENCH.sub('', run[2])}", command)


def _any_of(names: list[str]) -> str:
    """Return a regex for any of the names, escaped in a way that POSIX, RE2 and Python all accept."""
    return "(" + "|".join(re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", name) for name in names) + ")"


_NARROWERS: Mapping[str, Callable[[str, list[str]], str]] = {
    "pytest": _pytest,
    "google-benchmark": _google_benchmark,
    "go": _go,
    "asv": _asv,
}
