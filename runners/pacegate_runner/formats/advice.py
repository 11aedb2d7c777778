"""Advice for a user whose benchmark gave no metric."""

import re

from pacegate_runner.formats.metric import Reading

UNKNOWN_FORMAT_FIX = "Pick out the number with `pattern:` in the config or --pattern, or print a PACEGATE_METRIC line"

# Console tables that round figures or shorten names, each with the option that makes its tool write JSON.
_TABLES = (
    ("pytest-benchmark", re.compile(r"^Name \(time in \w++\) ", re.MULTILINE), "--benchmark-json=out.json"),
    ("Google Benchmark", re.compile(r"^Benchmark ++Time ++CPU ++Iterations", re.MULTILINE), "--benchmark_out=out.json"),
    ("hyperfine", re.compile(r"^ ++Time \((?:mean ±|abs ≡)", re.MULTILINE), "--export-json out.json"),
)


def unread_table(log: str) -> str:
    """If the log has a known tool's table that is not read, say how to get its results. Otherwise return ""."""
    for tool, heading, option in _TABLES:
        if heading.search(log):
            return f"{tool}'s table is not read. Add `{option}` to the command, and `results: [out.json]` to the job"
    return ""


def why_no_metric(reading: Reading) -> str:
    """Explain why the reading has no metric. Return "" if it has one, has a failure, or there is nothing to add."""
    if reading.metrics or reading.failed:
        return ""
    if reading.unread or not reading.left_out:
        return reading.unread
    return (
        f"no metric found but {', '.join(map(repr, reading.left_out[:5]))}, which does not look like the result. "
        f"If it is, give that metric a `better:` in the config. {UNKNOWN_FORMAT_FIX}"
    )
