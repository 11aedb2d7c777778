"""Cobertura XML: the totals on its root, and the lines of its classes."""

from xml.etree.ElementTree import Element

from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.numerals import number


def entries(root: Element) -> Entries:
    covered = _fraction(root, "lines", "line-rate")
    if covered is None:
        yield Failed("line_coverage", "no lines were measured")
    else:
        yield Sample("line_coverage", 100 * covered, "%", "higher")
    has_branches = "branches-valid" in root.attrib or root.find(".//line[@branch='true']") is not None
    if has_branches and (branches := _fraction(root, "branches", "branch-rate")) is not None:
        yield Sample("branch_coverage", 100 * branches, "%", "higher")


def lines(root: Element) -> dict[str, dict[int, bool]]:
    """Whether each measured line ran, by file. A file's name is relative to one of the `sources`."""
    files: dict[str, dict[int, bool]] = {}
    for each in root.iter("class"):
        file = files.setdefault(each.attrib["filename"], {})
        for line in each.iter("line"):  # some tools list them only under the methods
            place = int(line.attrib["number"])
            file[place] = file.get(place, False) or float(line.attrib["hits"]) > 0
    return files


def sources(root: Element) -> list[str]:
    return [(each.text or "").strip() for each in root.iter("source")]


def _fraction(root: Element, counted: str, rate: str) -> float | None:
    """Return the covered share, or None if there is nothing to cover. Counts are preferred to the rounded rate."""
    covered, valid = f"{counted}-covered", f"{counted}-valid"
    if covered not in root.attrib or valid not in root.attrib:
        return number(root.attrib[rate], rate)
    total = number(root.attrib[valid], valid)
    return number(root.attrib[covered], covered) / total if total else None
