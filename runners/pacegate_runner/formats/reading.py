"""Reads a process's output or a result file, detecting its format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from pacegate_runner.formats import documents, logs, patterns, saved
from pacegate_runner.formats.advice import UNKNOWN_FORMAT_FIX, unread_table
from pacegate_runner.formats.aggregate import Aggregate
from pacegate_runner.formats.files import text_of_file, text_of_stream
from pacegate_runner.formats.metric import Hints, Reading, UnreadableResult
from pacegate_runner.formats.registry import HINTED_FORMATS, JSON_FORMATS, LOG_FORMATS, NATIVE, XML_FORMATS
from pacegate_runner.formats.tools import asv, criterion, csv_table, pytest_codspeed


def read_output(text: str, hints: Hints) -> Reading:
    """Read a process's merged stdout and stderr. If no format is recognised, the reading is empty."""
    aggregate, log = Aggregate(hints), logs.plain(text)
    if hints.patterns:
        for pattern in hints.patterns:
            aggregate.add("pattern", patterns.entries(pattern, log))
        taken = {pattern.name for pattern in hints.patterns}
        aggregate.add(NATIVE.name, (entry for entry in NATIVE.entries(log) if entry.name not in taken))
    else:
        _add_log(aggregate, logs.without_prefixes(log), hints)
    reading = aggregate.reading()
    return reading if reading.metrics else replace(reading, unread=unread_table(log))


def read_file(path: Path, hints: Hints) -> Reading:
    """Read a result file, or a result folder of criterion, asv or pytest-codspeed."""
    with _naming(str(path)):
        if path.is_dir():
            return _read_folder(path, hints)
        if criterion.is_saved_result(path) and not hints.patterns:
            return _read_criterion([path], hints)
        if saved.is_named_by_run(path) and not hints.patterns:
            return _read_saved(path, hints)
        return _read_contents(text_of_file(path), hints, path.name.lower().removesuffix(".gz"))


def read_stream(stream: BinaryIO, name: str, hints: Hints) -> Reading:
    with _naming(name):
        return _read_contents(text_of_stream(stream), hints, "")


def joined(readings: Iterable[tuple[str, Reading]]) -> Reading:
    """Merge the readings of several files, each given with its name. No two may report the same metric."""
    places: dict[str, str] = {}
    whole = Reading()
    for place, part in readings:
        for metric in part.metrics:
            if places.setdefault(metric.name, place) != place:
                raise UnreadableResult(
                    f"both {places[metric.name]} and {place} report {metric.name}. "
                    "Name only the files of one run, in one environment"
                )
        whole = Reading(
            whole.metrics + part.metrics,
            {**whole.failed, **part.failed},
            whole.skipped + part.skipped,
            whole.left_out + part.left_out,
            tuple(dict.fromkeys(whole.formats + part.formats)),
        )
    return whole


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except UnreadableResult as error:
        raise UnreadableResult(f"{place}: {error}") from None
    except OSError as error:
        raise UnreadableResult(f"{place}: cannot be read ({error.strerror}). Check the path") from None


def _read_folder(folder: Path, hints: Hints) -> Reading:
    if files := criterion.saved_results(folder):
        return _read_criterion(files, hints)
    if files := saved.named_by_run(folder):
        return joined((file.name, _read_saved(file, hints)) for file in files)
    raise UnreadableResult(
        "a folder with no results of criterion's, asv's or pytest-codspeed's in it. Name a result file instead. "
        "With an existing environment, asv saves results only if it is given --set-commit-hash"
    )


def _read_saved(path: Path, hints: Hints) -> Reading:
    """Read a file of asv or pytest-codspeed, whose units or test ids depend on the files around it."""
    text, aggregate = text_of_file(path), Aggregate(hints)
    document = next(documents.json_in(text), None)
    if asv.recognises(document):
        aggregate.recognised(asv.NAME)
        aggregate.add(asv.NAME, asv.saved_entries(document, path))
    elif pytest_codspeed.recognises(document):
        aggregate.recognised(pytest_codspeed.NAME)
        aggregate.add(pytest_codspeed.NAME, pytest_codspeed.entries(document, path))
    return aggregate.reading() if aggregate.formats else _read_contents(text, hints, path.name)


def _read_criterion(files: list[Path], hints: Hints) -> Reading:
    aggregate = Aggregate(hints)
    for file in files:
        aggregate.add("criterion", criterion.saved_entries(file))
    return aggregate.reading()


def _read_contents(text: str, hints: Hints, file_name: str) -> Reading:
    """Read a file's text. Unlike output, a file that starts as JSON or XML must be complete and of a known format."""
    is_xml = documents.looks_like_xml(text)
    is_json = documents.looks_like_json(text)
    if not is_xml and not is_json:
        is_xml, is_json = file_name.endswith(".xml"), file_name.endswith(".json")
    if (is_xml or is_json) and not text.strip():
        raise UnreadableResult("the file is empty. Check that the tool finished writing it")
    if hints.patterns or not (is_xml or is_json):
        reading = read_output(text, hints)
        return reading if reading.formats or not file_name.endswith((".csv", ".tsv")) else _read_table(text, hints)
    try:
        document = documents.parse_xml(text) if is_xml else documents.parse_json(text)
    except UnreadableResult:
        if (reading := read_output(text, hints)).formats:  # a log that only starts like a document
            documents.require_whole_lines(text)
            return reading
        raise
    aggregate = Aggregate(hints)
    (_add_xml if is_xml else _add_json)(aggregate, document)
    if not aggregate.formats:
        raise UnreadableResult(f"{'XML' if is_xml else 'JSON'} of no known format. {UNKNOWN_FORMAT_FIX}")
    return aggregate.reading()


def _read_table(text: str, hints: Hints) -> Reading:
    aggregate = Aggregate(hints)
    aggregate.add(csv_table.NAME, csv_table.entries(text))
    return aggregate.reading()


def _add_log(aggregate: Aggregate, log: str, hints: Hints) -> None:
    aggregate.add(NATIVE.name, NATIVE.entries(log))  # first, so that its names stay as the benchmark gave them
    for document in documents.json_in(log):
        _add_json(aggregate, document)
    for root in documents.xml_in(log, XML_FORMATS):
        _add_xml(aggregate, root)
    for hinted in HINTED_FORMATS:
        if hinted.name not in aggregate.formats:
            aggregate.add(hinted.name, hinted.entries(log, hints))
    for each in sorted(LOG_FORMATS, key=lambda each: each.is_last_resort):
        if not (each.is_last_resort and aggregate.formats):
            aggregate.add(each.name, each.entries(log))
    if not aggregate.formats:
        aggregate.add(csv_table.NAME, csv_table.printed_entries(log, hints))


def _add_json(aggregate: Aggregate, document: Any) -> None:
    if found := next((each for each in JSON_FORMATS if each.recognises(document)), None):
        aggregate.recognised(found.name)
        aggregate.add(found.name, found.entries(document))


def _add_xml(aggregate: Aggregate, root: Element) -> None:
    if found := XML_FORMATS.get(root.tag):
        aggregate.recognised(found.name)
        aggregate.add(found.name, found.entries(root))
