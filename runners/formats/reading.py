"""Reading a process's output or a result file, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from runners.formats import documents, logs, patterns
from runners.formats.files import text_of_file, text_of_stream
from runners.formats.metric import Hints, Reading, UnreadableResult
from runners.formats.table import JSON_FORMATS, LOG_FORMATS, NATIVE, XML_FORMATS
from runners.formats.tally import Tally
from runners.formats.tools import criterion

UNKNOWN_FORMAT_FIX = "Pick out the number with `pattern:` in the config or --pattern, or print a PACEGATE_METRIC line"


def read_output(text: str, hints: Hints) -> Reading:
    """A process's merged stdout and stderr. If nothing in it is recognised, the reading is empty."""
    tally, log = Tally(hints), logs.plain(text)
    if hints.patterns:
        for pattern in hints.patterns:
            tally.add("pattern", patterns.entries(pattern, log))
        taken = {pattern.name for pattern in hints.patterns}
        tally.add(NATIVE.name, (entry for entry in NATIVE.entries(log) if entry.name not in taken))
    else:
        _add_log(tally, logs.without_prefixes(log))
    return tally.reading()


def read_file(path: Path, hints: Hints) -> Reading:
    """A result file, or a folder of criterion's."""
    with _naming(str(path)):
        if path.is_dir():
            return _read_criterion(criterion.saved_results(path), hints)
        if criterion.is_saved_result(path) and not hints.patterns:
            return _read_criterion([path], hints)
        return _read_contents(text_of_file(path), hints, path.name.lower().removesuffix(".gz"))


def read_stream(stream: BinaryIO, name: str, hints: Hints) -> Reading:
    with _naming(name):
        return _read_contents(text_of_stream(stream), hints, "")


def without_repeats(paths: list[Path]) -> list[Path]:
    """Of the files that a glob found, those to read: criterion saves each result in several."""
    found = set(paths)
    return [path for path in paths if not criterion.repeats_another(path, found)]


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except UnreadableResult as error:
        raise UnreadableResult(f"{place}: {error}") from None
    except OSError as error:
        raise UnreadableResult(f"{place}: cannot be read ({error.strerror}). Check the path") from None


def _read_criterion(files: list[Path], hints: Hints) -> Reading:
    if not files:
        raise UnreadableResult("a folder with no results of criterion's in it. Name a result file instead")
    tally = Tally(hints)
    for file in files:
        tally.add("criterion", criterion.saved_entries(file))
    return tally.reading()


def _read_contents(text: str, hints: Hints, file_name: str) -> Reading:
    """Unlike a process's output, a file that sets out to be JSON or XML must be whole and of a known format."""
    is_xml = documents.looks_like_xml(text)
    is_json = documents.looks_like_json(text)
    if not is_xml and not is_json:
        is_xml, is_json = file_name.endswith(".xml"), file_name.endswith(".json")
    if (is_xml or is_json) and not text.strip():
        raise UnreadableResult("the file is empty. Check that the tool finished writing it")
    if hints.patterns or not (is_xml or is_json):
        return read_output(text, hints)
    try:
        document = documents.parse_xml(text) if is_xml else documents.parse_json(text)
    except UnreadableResult:
        if (reading := read_output(text, hints)).formats:  # a log after all, which only begins like a document
            return reading
        raise
    tally = Tally(hints)
    (_add_xml if is_xml else _add_json)(tally, document)
    if not tally.formats:
        raise UnreadableResult(f"{'XML' if is_xml else 'JSON'} of no known format. {UNKNOWN_FORMAT_FIX}")
    return tally.reading()


def _add_log(tally: Tally, log: str) -> None:
    for document in documents.json_in(log):
        _add_json(tally, document)
    for root in documents.xml_in(log, XML_FORMATS):
        _add_xml(tally, root)
    for each in sorted(LOG_FORMATS, key=lambda each: each.is_last_resort):
        if not (each.is_last_resort and tally.formats):
            tally.add(each.name, each.entries(log))


def _add_json(tally: Tally, document: Any) -> None:
    if found := next((each for each in JSON_FORMATS if each.recognises(document)), None):
        tally.recognised(found.name)
        tally.add(found.name, found.entries(document))


def _add_xml(tally: Tally, root: Element) -> None:
    if found := XML_FORMATS.get(root.tag):
        tally.recognised(found.name)
        tally.add(found.name, found.entries(root))
