"""The table of nccl-tests and rccl-tests. A row's result is its time: the bandwidths derive from it, rounded."""

import re
from collections.abc import Iterable, Iterator

from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.logs import Line, lines_from, lines_with
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import is_number, number

_STARTING, _HEADING = "# Collective test starting: ", " busbw "
_ROW = re.compile(r" *+\d++ ++\d++ ++[a-z]")
_DEBUG = re.compile(r"[A-Za-z][\w.-]{0,100}:\d++:\d++ \[\d++\] NCCL ")
_PLACES = ("out-of-place", "in-place")


def entries(log: str) -> Entries:
    if _HEADING not in log:
        return
    program = ""
    for table, line in enumerate(lines_with(log, _STARTING, _HEADING)):
        columns = line.text.split()
        if _STARTING in line.text:
            program = line.text.partition(_STARTING)[2].strip()
        elif columns[:3] == ["#", "size", "count"]:
            yield from _table(program, columns[1:], _without_debugging(lines_from(log, line)), table)


def _without_debugging(lines: Iterable[Line]) -> Iterator[Line]:
    """Remove NCCL_DEBUG's messages, and rejoin the rows that they split."""
    begun: list[str] = []
    for line in lines:
        if "] NCCL " in line.text and (message := _DEBUG.search(line.text, 0, 1000)):
            begun.append(line.text[: message.start()])
        else:
            yield line._replace(text="".join([*begun, line.text]))
            begun = []


def _table(program: str, columns: list[str], lines: Iterable[Line], origin: int) -> Entries:
    for line in lines:
        label, _, outcome = line.text.partition(":")
        if _STARTING in line.text or _HEADING in line.text:
            return
        if "Out of bounds values" in label and "FAILED" in outcome:
            yield Failed(program or "nccl-tests", "its results are out of bounds")
        elif "Avg bus bandwidth" in label:
            name = ":".join(filter(None, (program, "avg_busbw")))
            yield secondary(name, number(outcome.split()[0], line.place), "busbw", "GB/s")
            return
        elif _ROW.match(line.text):
            yield from _row(program, columns, line, origin)


def _row(program: str, columns: list[str], line: Line, origin: int) -> Entries:
    cells = line.text.split()
    if "redop" in columns and is_number(cells[min(columns.index("redop"), len(cells) - 1)]):
        columns = [each for each in columns if each != "redop"]  # blank where nothing is reduced
    times = [index for index, column in enumerate(columns) if column in ("time", "cputime")]
    if len(cells) < times[-1] + 4:
        raise UnreadableResult(f"{line.place}: a row of nccl-tests is cut short. Send other output elsewhere")
    if cells[0] == "0":  # too small to divide among the ranks, so nothing was sent
        return
    settings = zip(columns[: times[0]], cells, strict=False)
    listed = ",".join(f"{key}={value}" for key, value in settings if key != "count" and value not in ("none", "-1"))
    for place, index in zip(_PLACES, times, strict=False):
        name = f"{program}[{listed}]:{place}"
        time, _, bandwidth, wrong = cells[index : index + 4]
        if columns[index + 3] == "#wrong" and wrong not in ("0", "N/A"):
            yield Failed(name, f"{wrong} elements were wrong")
        else:
            yield Sample(name, number(time, line.place), "us", "lower", origin=origin)
            yield secondary(f"{name}:busbw", number(bandwidth, line.place), "busbw", "GB/s")
