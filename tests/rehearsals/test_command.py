"""What `pacegate rehearse` prints, and the device that its runner passes for."""

import json

import pytest

from tests.support.tools import pacegate

pytestmark = pytest.mark.long

SCRIPT = """
people: {ana: admin}
runner_device: NVIDIA H200
files:
  OWNERS: "approvers: [ana]"
  result: 'PACEGATE_METRIC {"name": "rate", "value": 100, "unit": "images/s", "better": "higher"}'
  .github/pacegate.yaml: |
    jobs:
      net:
        benchmark: cat result
        compare: false
        runs_on: gpu
        metrics: {rate: {threshold: {H200: 150, A100: 50, cpu: 1}}}
      smoke: {run: test ! -e broken, after_merge: only}
steps:
  - {who: ana, open: {files: {x: "1"}}}
  - {expect: {says: "of 150 images/s on NVIDIA H200", checks: {pacegate/net: failure}}}
  - {who: ana, land: {files: {broken: "1"}}}
  - {wait: 1m}
"""


def test_a_named_devices_threshold_applies_and_the_bots_issue_is_printed_once(tmp_path):
    (script := tmp_path / "script.yaml").write_text(SCRIPT)
    done = pacegate("rehearse", script)

    assert (done.returncode, done.stderr) == (0, "")
    assert [done.stdout.count(words) for words in ("opens issue #2", "No other issue is opened")] == [1, 1]

    first, *_, last = map(json.loads, pacegate("rehearse", "--json", script).stdout.splitlines())
    assert first["opened_by_bot"] == []
    assert [(each["title"], each["state"]) for each in last["opened_by_bot"]] == [("smoke fails on main", "open")]
