"""Which tests failed and passed, from JUnit XML."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from pacegate_runner.formats.documents import parse_xml
from pacegate_runner.formats.files import text_of_file
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.tools import junit
from pacegate_runner.protocol import FAILURES_LIMIT, Failure, Tests, fingerprint

_UNINFORMATIVE = ("", "failed", "failure", "error")


class TestReports:
    __test__ = False

    def __init__(self) -> None:
        self._failed: dict[str, str] = {}
        self._passed: set[str] = set()
        self._recovered: set[str] = set()

    def read(self, path: Path) -> None:
        for name, case in _cases(parse_xml(text_of_file(path))):
            # Two tests may share a name, so a test counts as retried only if the report says so.
            if case.fault is not None:
                self._failed.setdefault(name, _message(case.fault))
            elif not case.is_skipped:
                self._passed.add(name)
                self._recovered.update([name] * case.has_failed)

    @property
    def summary(self) -> Tests:
        shown = list(self._failed.items())[:FAILURES_LIMIT]
        return Tests(
            passed=len(self._passed - self._failed.keys()),
            failed=len(self._failed),
            failures=tuple(Failure(test=name, message=message) for name, message in shown),
            recovered=tuple(sorted(self._recovered - self._failed.keys())[:FAILURES_LIMIT]),
        )

    @property
    def passed(self) -> list[str]:
        return sorted(map(fingerprint, self._passed - self._failed.keys()))


def _cases(root: Element) -> Iterator[tuple[str, junit.Case]]:
    if root.tag not in ("testsuites", "testsuite"):
        raise UnreadableResult(f"not JUnit XML, as its root is <{root.tag[:60]}>")
    try:
        yield from junit.cases(root)
    except KeyError:
        raise UnreadableResult("a <testcase> has no name") from None


def _message(fault: Element) -> str:
    message, details = (fault.get("message") or "").strip(), (fault.text or "").strip()
    if message == "collection failure":  # pytest's, whose cause is on the last line
        return details.rpartition("\n")[2].removeprefix("E ").strip()
    return details or message if message.lower() in _UNINFORMATIVE else message
