"""JMH's JSON."""

from typing import Any

from pacegate_runner.formats.directions import direction_of_unit
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.numerals import number
from pacegate_runner.protocol import Better

_MODES: dict[str, Better] = {"thrpt": "higher", "avgt": "lower", "sample": "lower", "ss": "lower"}


def recognises(document: Any) -> bool:
    match document:
        case [{"primaryMetric": _}, *_]:
            return True
    return False


def entries(document: Any) -> Entries:
    for run in document:
        parameters = ",".join(f"{key}={value}" for key, value in sorted((run.get("params") or {}).items()))
        name = run["benchmark"] + (f"[{parameters}]" if parameters else "") + f":{run['mode']}"
        origin = str([run.get(key) for key in ("threads", "jvmArgs", "jdkVersion")])
        primary = run["primaryMetric"]
        for value in _values(primary, name):
            yield Sample(name, value, primary["scoreUnit"], _MODES.get(run["mode"]), origin=origin)
        for key, secondary in (run.get("secondaryMetrics") or {}).items():
            unit = secondary["scoreUnit"]
            # A profiler's rates say nothing of speed: gc.alloc.rate, in MB/sec, rises with waste too.
            is_comparable = unit == primary["scoreUnit"] or unit.endswith("/op")
            better = direction_of_unit(unit) if is_comparable else None
            for value in _values(secondary, name):
                yield Sample(f"{name}:{key.lstrip('·')}", value, unit, better, incidental=True, origin=origin)


def _values(metric: Any, name: str) -> list[float]:
    iterations = [value for fork in metric.get("rawData") or () for value in fork]  # sample mode has none
    return [number(value, name) for value in iterations or [metric["score"]]]
