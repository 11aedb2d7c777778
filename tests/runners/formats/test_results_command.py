import json

import pytest
import typer
from typer.testing import CliRunner

from pacegate.cli.results import results
from tests.runners.formats.result_samples import CASES
from tests.support.tools import write_files

app = typer.Typer()
app.command()(results)


def run(*arguments, stdin=""):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin)


def test_the_table_lists_what_did_not_run(tmp_path):
    outcome = run(write_files(tmp_path, {"report.xml": CASES["junit"].text}) / "report.xml")
    assert outcome.exit_code == 0
    assert outcome.stdout.splitlines()[2:5] == [
        "    3  ms    lower   m.retried:step_ms",
        "Failed: m.bad: no",
        "Skipped: m.off",
    ]


def test_json_keeps_failures_off_standard_output():
    outcome = run("--json", "-", stdin=CASES["mlperf aborted"].text)
    assert json.loads(outcome.stdout) == [{"name": "throughput", "value": 5, "unit": "samples/s", "better": "higher"}]
    assert "Failed: time_to_train" in outcome.stderr


def test_a_pattern_takes_its_unit_and_direction_from_the_options():
    outcome = run("--json", "--pattern", r"loss (\d+)", "--better", "higher", "--unit", "nats", "-", stdin="loss 3")
    assert json.loads(outcome.stdout) == [{"name": "value", "value": 3, "unit": "nats", "better": "higher"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-"], "standard input: no metric found"),
        (["missing.json"], "missing.json: cannot be read"),
        (["--pattern", r"(\d)", "-"], "--better"),
        (["--better", "up", "-"], "neither higher nor lower"),
        (["--unit", "ms", "-"], "pattern"),
    ],
)
def test_what_cannot_be_read_exits_2(arguments, message):
    outcome = run(*arguments, stdin="just 1 line")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr
