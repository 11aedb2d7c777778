"""The text of `cargo bench` with Rust's own harness, libtest. The bencher crate and criterion can print it too."""

import re
from pathlib import PureWindowsPath

from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped, secondary
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import number

_BINARY = re.compile(r" *+Running (?:unittests )?(?:\S++ \()?(\S{0,500}[/\\]deps[/\\][^\s)]++)")
_HASH = re.compile(r"-[0-9a-f]{16}$")
_START = re.compile(r"running \d++ tests?")
_TIME = re.compile(r"bench: ++(\d[\d,.]*+) (\w++)/iter \(\+/- [\d,.]++\)(?: = (\d++) MB/s)?")


def binary_in(line: str) -> str:
    """Return the path in cargo's `Running` line, or "" for any other line."""
    return found[1] if (found := _BINARY.match(line)) else ""


def entries(log: str) -> Entries:
    if "/iter (+/- " not in log:
        return
    binary, programs, name = "", 0, ""
    for line in lines_with(log, "Running ", "running ", "test ", "bench: "):
        binary = binary_in(line.text) or binary
        programs += bool(_START.fullmatch(line.text.strip()))
        rest = line.text
        if rest.startswith("test ") and " ... " in rest:
            test, _, rest = rest.removeprefix("test ").partition(" ... ")
            name = "::".join(filter(None, (_HASH.sub("", PureWindowsPath(binary).stem), test.strip())))
            if rest.startswith("FAILED"):
                yield Failed(name, "it failed")
            elif rest.startswith("ignored"):
                yield Skipped(name)
        # Under --nocapture, what a benchmark prints pushes its time to a later line.
        if name and (time := _TIME.search(rest)):
            value = number(time[1].replace(",", ""), line.place)  # Rust groups thousands in every locale
            yield Sample(name, value, f"{time[2]}/iter", "lower", origin=binary or programs)
            if time[3]:
                yield secondary(f"{name}:throughput", number(time[3], line.place), "throughput", "MB/s")
            name = ""
