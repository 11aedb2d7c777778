"""A clock that is moved by hand and read by several processes, so that real ones can live through a day in minutes.

`python -m tests.support.shared_clock FILE ARGUMENT...` is the `pacegate` command on that clock.
"""

import mmap
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import pacegate_bot.model.clock

_EPOCH = datetime.fromtimestamp(0, UTC)
_TICK = timedelta(microseconds=1)


class SharedClock:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("r+b") as file:
            self._ticks = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")  # one word, so never read half written

    @classmethod
    def starting(cls, path: Path, moment: datetime) -> Self:
        path.write_bytes(bytes(8))
        clock = cls(path)
        clock.now = moment
        return clock

    @property
    def now(self) -> datetime:
        return _EPOCH + self._ticks[0] * _TICK

    @now.setter
    def now(self, moment: datetime) -> None:
        self._ticks[0] = (moment - _EPOCH) // _TICK

    def __call__(self) -> datetime:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += timedelta(seconds=seconds)


def pacegate_on(path: Path) -> tuple[str, ...]:
    return sys.executable, "-P", "-m", "tests.support.shared_clock", str(path)


if __name__ == "__main__":
    pacegate_bot.model.clock.system_clock = SharedClock(Path(sys.argv.pop(1)))  # before the service imports it

    from pacegate.cli import app

    app(prog_name="pacegate")
