"""JUnit XML: how long each passing test took, and the numbers among its properties."""

from xml.etree.ElementTree import Element

from runners.formats.directions import direction, unit_in
from runners.formats.entries import Entries, Failed, Sample, Skipped
from runners.formats.numerals import is_number, number


def entries(root: Element) -> Entries:
    # A retried test appears once for each attempt, and the last one stands.
    cases = {_name(suite, case): case for suite in root.iter() for case in suite.findall("testcase")}
    for name, case in cases.items():
        if faults := [child for child in case if child.tag in ("failure", "error")]:
            yield Failed(name, (faults[0].get("message") or "it failed").partition("\n")[0])
        elif case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
            yield Skipped(name)
        else:
            yield from _samples(name, case)


def _name(suite: Element, case: Element) -> str:
    return ".".join(filter(None, (case.get("classname", suite.get("name")), case.attrib["name"])))


def _samples(name: str, case: Element) -> Entries:
    if time := case.get("time"):
        yield Sample(f"{name}:time", number(time, f"the time of {name}"), "s", "lower")
    for each in case.findall("properties/property"):
        key, value = each.get("name", ""), each.get("value", each.text)
        if is_number(value):
            metric = f"{name}:property.time" if key == "time" else f"{name}:{key}"
            yield Sample(metric, number(value, metric), unit_in(key), direction(key, ""), incidental=True)
