"""Waiting for programs that have no way to tell a test when they are ready."""

import time

_TIMEOUT_SECONDS = 120


def eventually(condition, explain=lambda: "", pause=0.2):
    """Poll the condition, and return its first true value."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(pause)
    return value
