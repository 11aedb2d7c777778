"""A metric against its floor or ceiling."""

import pytest

from pacegate_runner.protocol import Device, Limits
from pacegate_runner.verdict.thresholds import check_threshold

H100 = Device(kind="gpu", name="NVIDIA H100 80GB HBM3")


@pytest.mark.parametrize(
    ("better", "head", "base", "if_base_misses", "met", "base_met", "excused"),
    [
        ("higher", 100, 100, "fail", True, True, False),
        ("higher", 99, 100, "warn", False, True, False),
        ("higher", 99, 98, "fail", False, False, False),
        ("higher", 99, 98, "warn", False, False, True),
        ("higher", 101, 98, "warn", True, False, False),
        ("higher", 99, None, "warn", False, None, False),
        ("lower", 100, 101, "fail", True, False, False),
        ("lower", 101, 99, "fail", False, True, False),
    ],
)
def test_a_miss_is_excused_only_if_the_base_misses_too(better, head, base, if_base_misses, met, base_met, excused):
    check = check_threshold(Limits(thresholds={"*": 100}, if_base_misses=if_base_misses), H100, better, head, base)
    assert (check.met, check.base_met, check.excused) == (met, base_met, excused)


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [({"*": 1, "gpu": 2, "H100": 3}, 3), ({"*": 1, "gpu": 2, "A100": 3}, 2), ({"cpu": 1, "8xH100": 2}, None)],
)
def test_the_most_specific_threshold_for_the_device_applies(thresholds, expected):
    check = check_threshold(Limits(thresholds=thresholds), H100, "higher", 5, 5)
    assert (check and check.value) == expected
