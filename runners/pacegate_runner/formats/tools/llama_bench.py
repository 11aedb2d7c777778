"""llama.cpp's llama-bench: its Markdown table, and its JSON, JSON Lines and CSV."""

import csv
from collections import Counter
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any

from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import sections
from pacegate_runner.formats.numerals import number

# Only these settings go into a name, since each version adds more. The others still distinguish rows.
_NAMED = ("n_threads", "n_gpu_layers", "n_batch", "n_ubatch", "type_k", "type_v", "flash_attn")
_NOT_SETTINGS = ("test_time", "avg_", "stddev_", "samples_")
_DESCRIPTIVE = ("model", "size", "params", "backend", "test", "t/s")


def recognises(document: Any) -> bool:
    match document:
        case {"avg_ts": _, "n_prompt": _} | [{"avg_ts": _, "n_prompt": _}, *_]:
            return True
    return False


def entries(document: Any) -> Entries:
    for row in document if isinstance(document, list) else [document]:
        prompt, generated, depth = (int(row.get(key, 0)) for key in ("n_prompt", "n_gen", "n_depth"))
        test = "+".join(f"{kind}{count}" for kind, count in (("pp", prompt), ("tg", generated)) if count)
        settings = {key: int(row[key]) if isinstance(row[key], bool) else row[key] for key in _NAMED if key in row}
        name = _name(PureWindowsPath(row["model_filename"]).name, settings, f"{test} @ d{depth}" if depth else test)
        origin = str([value for key, value in row.items() if not key.startswith(_NOT_SETTINGS)])
        yield Sample(name, number(row["avg_ts"], name), "tok/s", "higher", origin=origin)


def printed_entries(log: str) -> Entries:
    for heading, lines in sections(log, "build_commit,build_number,"):
        rows = [line.text for line in lines if line.text.count(",") >= heading.text.count(",")]
        yield from entries(list(csv.DictReader([heading.text, *rows], restkey="", restval="")))
    for heading, lines in sections(log, " t/s |"):
        columns = _cells(heading.text)
        if columns[0] != "model" or "test" not in columns:
            continue
        seen: Counter[str] = Counter()
        # What the library logs comes between the rows.
        for line in takewhile(lambda each: not each.text.startswith("build: "), lines):
            row = dict(zip(columns, _cells(line.text), strict=False))
            if line.text.startswith("|") and "t/s" in row and row["t/s"].strip("-:"):
                settings = {key: value for key, value in row.items() if key not in _DESCRIPTIVE}
                name = _name(row["model"], settings, row["test"])
                seen[name] += 1
                origin = (row.get("size"), row.get("backend"), seen[name])
                yield Sample(name, number(row["t/s"].split()[0], line.place), "tok/s", "higher", origin=origin)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def _name(model: str, settings: dict[str, Any], test: str) -> str:
    listed = ",".join(f"{key}={value}" for key, value in settings.items())
    return f"{model}[{listed}]:{test}" if listed else f"{model}:{test}"
