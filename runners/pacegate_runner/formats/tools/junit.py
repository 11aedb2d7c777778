"""JUnit XML: how long each passing test took, and the numbers among its properties."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.protocol import TEST_NAME_LIMIT, fingerprint


@dataclass(frozen=True)
class Case:
    element: Element
    fault: Element | None  # of its last attempt
    has_failed: bool  # in any attempt

    @property
    def is_skipped(self) -> bool:
        return self.element.find("skipped") is not None or self.element.get("status") in ("notrun", "disabled")


def cases(root: Element) -> Iterator[tuple[str, Case]]:
    """Yield each test case, once for each attempt. A name that several suites share is prefixed with its suite."""
    found = [
        (suite.get("name", "")[:TEST_NAME_LIMIT], case) for suite in root.iter() for case in suite.findall("testcase")
    ]
    suites = defaultdict(set)
    for suite, case in found:
        suites[_name(case.get("classname") or suite, case)].add(suite)
    for suite, case in found:
        name = _name(case.get("classname") or suite, case)
        if len(suites[name]) > 1:
            name = _name(".".join(filter(None, (suite, case.get("classname")))), case)
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        has_failed = fault is not None or any(child.tag in ("flakyFailure", "flakyError") for child in case)
        yield name, Case(case, fault, has_failed)


def entries(root: Element) -> Entries:
    tests: dict[str, list[Case]] = defaultdict(list)
    for name, case in cases(root):
        if tests[name] and tests[name][-1].fault is not None:  # only a test that failed is tried again
            tests[name].pop()
        tests[name].append(case)
    for name, namesakes in tests.items():
        for place, case in enumerate(namesakes):
            if case.fault is not None:
                yield Failed(name, (case.fault.get("message") or "it failed").partition("\n")[0])
            elif case.is_skipped:
                yield Skipped(name)
            else:
                yield from (replace(each, origin=place) for each in _samples(name, case.element))


def _name(group: str, case: Element) -> str:
    """Return the test's full name. A long one is cut and ends in a hash, since its parameters may differ only there."""
    name = ".".join(filter(None, (group, case.attrib["name"])))
    return name if len(name) <= TEST_NAME_LIMIT else f"{name[: TEST_NAME_LIMIT - 20]}…{fingerprint(name)}"


def _samples(name: str, case: Element) -> Iterator[Sample]:
    if time := case.get("time"):
        yield Sample(f"{name}:time", number(time, f"the time of {name}"), "s", "lower")
    for each in case.findall("properties/property"):
        key, value = each.get("name", ""), each.get("value", each.text)
        if is_number(value):
            metric = f"{name}:property.time" if key == "time" else f"{name}:{key}"
            yield Sample(metric, number(value, metric), unit_in(key), direction(key, ""), incidental=True)
