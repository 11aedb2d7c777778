"""What to tell someone whose benchmark gave no metric."""

import re

from pacegate_runner.formats.metric import Reading

UNKNOWN_FORMAT_FIX = "Pick out the number with `pattern:` in the config or --pattern, or print a PACEGATE_METRIC line"

# Each tool's table, which rounds figures or shortens names, and the option that makes it write JSON.
_TABLES = (
    ("pytest-benchmark", re.compile(r"^Name \(time in \w++\) ", re.MULTILINE), "--benchmark-json=out.json"),
    ("Google Benchmark", re.compile(r"^Benchmark ++Time ++CPU ++Iterations", re.MULTILINE), "--benchmark_out=out.json"),
    ("hyperfine", re.compile(r"^ ++Time \((?:mean ±|abs ≡)", re.MULTILINE), "--export-json out.json"),
)


def unread_table(log: str) -> str:
    """The way to the results of a tool whose table is in the log, or nothing."""
    for tool, heading, option in _TABLES:
        if heading.search(log):
            return f"{tool}'s table is not read. Add `{option}` to the command, and `results: [out.json]` to the job"
    return ""


def why_no_metric(reading: Reading) -> str:
    """Empty if there is a metric or a failure, or nothing more to say than that there is neither."""
    if reading.metrics or reading.failed:
        return ""
    if reading.unread or not reading.left_out:
        return reading.unread
    return (
        f"no metric found but {', '.join(map(repr, reading.left_out[:5]))}, which does not look like the result. "
        f"If it is, give that metric a `better:` in the config. {UNKNOWN_FORMAT_FIX}"
    )
