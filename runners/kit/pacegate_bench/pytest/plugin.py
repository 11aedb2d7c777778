"""Finds the benchmarks of one pytest session, and makes each a loop that is named after its test.

Only the session's own objects are changed, never a tool's classes, so a pytest that runs inside a test is unaffected.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from pacegate_bench.channel import ADDRESS_VARIABLE
from pacegate_bench.pytest import benchmark, codspeed
from pacegate_bench.pytest.calls import Suite

_TAKEN_VARIABLE = "PACEGATE_PYTEST"  # the address, while a session uses it


def register(session: pytest.Session, address: str) -> None:
    """Take turns through the runner's socket at `address`, unless this session is nested or one of several at once."""
    is_parallel = hasattr(session.config, "workerinput") or os.environ.get("WORLD_SIZE", "1") != "1"
    if not is_parallel and os.environ.get(_TAKEN_VARIABLE) != address:
        session.config.pluginmanager.register(_Plugin(session, address), "pacegate-turns")


class _Plugin:
    def __init__(self, session: pytest.Session, address: str) -> None:
        self._suite = Suite()
        self._environment = {name: os.environ.get(name) for name in (ADDRESS_VARIABLE, _TAKEN_VARIABLE)}
        os.environ.update(dict.fromkeys(self._environment, address))  # tox does not pass the address on
        codspeed.take_turns(session.config.pluginmanager.get_plugin("codspeed_plugin"), self._suite)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._suite.test = item.nodeid

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            benchmark.take_turns(outcome.get_result(), self._suite)

    def pytest_unconfigure(self) -> None:
        for name, value in self._environment.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
