"""timm's benchmark.py: the JSON that it prints, and the rows of its CSV."""

from typing import Any

from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.numerals import is_number, number

_RATES = ("infer_samples_per_sec", "train_samples_per_sec")
_SETTINGS = ("batch_size", "img_size")


def recognises(document: Any) -> bool:
    rows = document if isinstance(document, list) else [document]
    return any(isinstance(row, dict) and "model" in row and any(key in row for key in _RATES) for row in rows)


def entries(document: Any) -> Entries:
    for row in document if isinstance(document, list) else [document]:
        model = row["model"]
        if error := row.get("error") or row.get("infer_error") or row.get("train_error"):
            yield Failed(model, str(error))
            continue
        for key, value in row.items():
            # It lowers the batch size when memory runs out, and such a run is not comparable.
            sizes = {each: row.get(f"{key.partition('_')[0]}_{each}") for each in _SETTINGS}
            listed = ",".join(f"{each}={number(size, model):g}" for each, size in sizes.items() if size)
            name = f"{model}[{listed}]:{key}" if listed else f"{model}:{key}"
            if key in _RATES and value == "":
                yield Failed(name, "it has no value")
            elif key in _RATES:
                yield Sample(name, number(value, name), "samples/s", "higher")
            elif key != "model" and not key.endswith(_SETTINGS) and is_number(value):
                yield secondary(name, number(value, name), key, "ms" if key.endswith("_time") else "")
