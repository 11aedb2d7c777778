"""The benchmarks of Catch2 2 and 3, from its console and XML reporters."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.logs import Line, lines_from, lines_with
from pacegate_runner.formats.numerals import number
from pacegate_runner.formats.units import convert

_TIME = r"([\d.,]++(?:e[-+]\d++)?) (ns|us|ms|s|m)"
_COUNTS = re.compile(rf"(?<! ) ++\d++ ++\d++ ++{_TIME} *+$")  # samples, iterations, and an estimate or the mean
_MEANS = re.compile(rf" ++{_TIME} ++{_TIME} ++{_TIME} *+")
_RULE = re.compile(r"-{20,}+")
_FAILED = " Benchmark failed ("


def entries(root: Element) -> Entries:
    seen: Counter[str] = Counter()
    for name, result in _results(root, ()):
        seen[name] += 1
        if (mean := result.find("mean")) is not None:
            yield Sample(name, number(mean.attrib["value"], name), "ns", "lower", origin=(root.get("name"), seen[name]))
        else:
            failure = result.find("failed")
            yield Failed(name, (failure is not None and failure.get("message")) or "it failed")


def _results(element: Element, path: tuple[str, ...]) -> Iterator[tuple[str, Element]]:
    for child in element:
        if child.tag == "BenchmarkResults":
            yield "/".join((*path, child.attrib["name"])), child
        elif child.tag in ("TestCase", "Section"):
            yield from _results(child, (*path, child.attrib["name"]))
        elif child.tag == "Group":
            yield from _results(child, path)


def printed_entries(log: str) -> Entries:
    if "benchmark name  " not in log:
        return
    seen: Counter[str] = Counter()  # a generator repeats a test case, and its benchmarks' names with it
    program, test, rules = "", "", [Line(0, 0, "")] * 2
    for line in lines_with(log, " host application.", "-" * 20, "." * 20, "benchmark name  "):
        if line.text.endswith(" host application."):
            program, seen = line.text, Counter()
        elif _RULE.fullmatch(line.text):
            rules = [rules[1], line]
        elif line.text.startswith("." * 20) and rules[0].number:
            test = _test_name(log[rules[0].start + len(rules[0].text) : rules[1].start])
            rules = [Line(0, 0, "")] * 2
        elif line.text.startswith("benchmark name  ") and " samples " in line.text:
            for benchmark, result in _rows(lines_from(log, line), is_analysed=not line.text.rstrip().endswith("mean")):
                name = "/".join(filter(None, (test, benchmark)))
                seen[name] += 1
                if isinstance(result, str):
                    yield Failed(name, result)
                else:
                    yield Sample(name, result, "ns", "lower", origin=(program, seen[name]))


def _test_name(heading: str) -> str:
    """Build a name from the test case, which may be wrapped, and its sections, each indented by two spaces."""
    return " ".join(re.sub(r"\n  (?=\S)", "/", heading).split())


def _rows(lines: Iterable[Line], is_analysed: bool) -> Iterator[tuple[str, float | str]]:
    """Yield each benchmark's mean, or why it has none. A long name is wrapped onto the lines above its figures."""
    wrapped: list[str] = []
    name, rules = "", 0
    for line in lines:
        rules += bool(_RULE.fullmatch(line.text))
        if rules > 1 or line.text.startswith(("=" * 20, "benchmark name  ")):
            break
        before, failed, reason = line.text.partition(_FAILED)
        if failed:
            yield name or " ".join([*wrapped, before.strip()]), reason.rstrip().removesuffix(")")
            wrapped, name = [], ""
        elif means := _MEANS.fullmatch(line.text):
            if name:  # the next such line holds the standard deviation
                yield name, _nanoseconds(means, line)
            name = ""
        elif counts := _COUNTS.search(line.text):
            wrapped, name = [], " ".join([*wrapped, line.text[: counts.start()]])
            if not is_analysed:
                yield name, _nanoseconds(counts, line)
                name = ""
        elif line.text.endswith(" " * 20) and line.text.strip():  # unlike what a test prints, a cell is padded
            wrapped.append(line.text.strip())
    if name:
        yield name, "it has no mean"


def _nanoseconds(time: re.Match[str], line: Line) -> float:
    return convert(number(time[1], line.place), "min" if time[2] == "m" else time[2], "ns") or 0
