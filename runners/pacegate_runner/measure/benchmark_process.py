"""One run of the benchmark on one side. It is frozen except while it is being asked for something."""

import json
import select
import socket
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pacegate_runner.measure.pair_log import PairLog
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.process import JobProblem, Process

T = TypeVar("T")

_ADDRESS_VARIABLE = "PACEGATE_TURNS"
_MESSAGE_LIMIT = 16 * 1024 * 1024


@dataclass(frozen=True)
class Loop:
    """A `pacegate_bench.steps` loop that waits to begin."""

    name: str
    count: Annotated[int, Field(ge=1)] | None


@dataclass(frozen=True)
class WarmUp:
    workers: int
    asynchronous: bool
    in_torch: bool


@dataclass(frozen=True)
class Turn:
    steps: int
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    core: int | None  # where it ended


@dataclass(frozen=True)
class _Farewell:
    operators: dict[str, list[float]] | None


_LOOP, _WARMTH, _TURN, _FAREWELL = TypeAdapter(Loop), TypeAdapter(WarmUp), TypeAdapter(Turn), TypeAdapter(_Farewell)


@dataclass
class ProcessRecord:
    """What a run leaves behind."""

    status: int = 0
    output: str = ""
    seconds: float = 0  # while not frozen
    sandboxing: float = 0  # before that, to build its walls
    own_seconds: float = 0  # of those, outside its turns: starting, warming up and ending
    turns: dict[str, list[Turn]] = field(default_factory=lambda: defaultdict(list))
    operators: dict[str, dict[str, list[float]]] = field(default_factory=dict)


class LeftLoop(Exception):
    """The benchmark ended, or broke out of its loop, before it was told to."""


class BenchmarkProcess:
    def __init__(
        self,
        side: Side,
        process: Process,
        listener: socket.socket,
        record: ProcessRecord,
        stack: ExitStack,
        aliases: Mapping[str, str],
        log: PairLog,
    ) -> None:
        self.side = side
        self.record = record
        self.loop: Loop | None = None
        self.has_ended = False
        self._process = process
        self._listener = listener
        self._stack = stack
        self._aliases = aliases
        self._log = log
        self._connection: socket.socket
        self._received = b""

    def advance(self) -> None:
        """Lets it run until its next loop, or its end."""
        self.loop = None
        with self._awake():
            while not self._process.has_ended(within=0.1, unless_readable=[self._listener]):
                try:
                    self._connection = self._stack.enter_context(self._listener.accept()[0])
                except BlockingIOError:
                    continue
                self._connection.setblocking(False)
                self._received = b""
                hello = self._receive(_LOOP)
                self.loop = Loop(self._aliases.get(hello.name, hello.name), hello.count)
                if self.loop.name in self.record.turns:
                    raise JobProblem(self.side.blame(f"two loops are named {self.loop.name}; give each its own name"))
                self._process.tree.find_strays()
                return
            self.record.status, self.has_ended = self._process.wait(), True
        self._process.tree.kill()
        self._process.await_output()
        self._log.end(self.side.name)

    def warm_up(self, profile: bool) -> WarmUp:
        with self._awake():
            warmth = self._exchange({"profile": profile}, _WARMTH)
            self._process.tree.find_strays()
        return warmth

    def turn(self, name: str, steps: int, core: int | None = None) -> Turn:
        self._send({"steps": steps, "core": core})  # before it thaws, so that it need not be woken twice
        with self._awake(is_own=False):
            self.record.turns[name].append(self._receive(_TURN))
        return self.record.turns[name][-1]

    @property
    def can_rally(self) -> bool:
        """One thread that waits for its turn does nothing, so it need not be frozen."""
        return self._process.tree.is_one_thread

    def rally(
        self, other: "BenchmarkProcess", name: str, steps: int, stroke: int, core: int | None
    ) -> tuple[Turn, Turn]:
        """Both do `steps`, `stroke` at a time, handing over directly. Either may stop short."""
        for player, baton in zip((self, other), socket.socketpair(), strict=True):
            with baton:
                player._send({"steps": steps, "stroke": stroke, "serves": player is self, "core": core}, baton)
            player._process.tree.thaw()
        playing = [self, other]
        while playing:
            for player in list(playing):
                # Only briefly, since one that has left its loop would keep the other waiting.
                if turn := player._poll(_TURN):
                    player._process.tree.freeze()
                    player.record.turns[name].append(turn)
                    player.record.seconds += turn.seconds
                    playing.remove(player)
        return self.record.turns[name][-1], other.record.turns[name][-1]

    def leave(self, name: str) -> None:
        """Ends the loop. It runs on, so `advance` must follow."""
        with self._awake(then_freeze=False):
            if operators := self._exchange({"steps": 0}, _FAREWELL).operators:
                self.record.operators[name] = operators

    @contextmanager
    def _awake(self, *, is_own: bool = True, then_freeze: bool = True) -> Iterator[None]:
        self._process.tree.thaw()
        started = time.perf_counter()
        try:
            yield
        finally:
            spent = time.perf_counter() - started
            self.record.seconds += spent
            self.record.own_seconds += spent if is_own else 0
        if then_freeze and self.loop:
            self._process.tree.freeze()

    def _exchange(self, message: dict[str, Any], answer: TypeAdapter[T]) -> T:
        self._send(message)
        return self._receive(answer)

    def _send(self, message: dict[str, Any], baton: socket.socket | None = None) -> None:
        line = json.dumps(message).encode() + b"\n"
        try:
            socket.send_fds(self._connection, [line], [baton.fileno()]) if baton else self._connection.sendall(line)
        except OSError as error:
            raise LeftLoop(self) from error

    def _receive(self, kind: TypeAdapter[T]) -> T:
        while (message := self._poll(kind)) is None:
            pass
        return message

    def _poll(self, kind: TypeAdapter[T]) -> T | None:
        """The next message, or None if it is not complete within a moment."""
        has_ended = self._process.has_ended(within=0.5, unless_readable=[self._connection, self._listener])
        try:
            block = self._connection.recv(1 << 16)
        except BlockingIOError:
            if select.select([self._listener], [], [], 0)[0]:
                advice = "run them one after the other, each to its end, and set WORLD_SIZE for several ranks"
                raise JobProblem(self.side.blame(f"two pacegate_bench.steps loops ran at once; {advice}")) from None
            if not has_ended:
                return None
            block = b""
        except OSError:
            block = b""
        if not block:
            raise LeftLoop(self)
        self._received += block
        if not block.endswith(b"\n") and len(self._received) < _MESSAGE_LIMIT:
            return None
        message, self._received = self._received, b""
        try:
            return kind.validate_json(message)
        except ValidationError:
            problem = f"the benchmark wrote something to {_ADDRESS_VARIABLE} that pacegate_bench would not"
            raise JobProblem(self.side.blame(problem)) from None

    def wind_down(self) -> None:
        """After it left its loop: lets it end by itself, so that its status and last words are known."""
        self._listener.close()
        self._process.tree.thaw()
        self.record.status = self._process.wait()


@contextmanager
def playing(side: Side, benchmark: Benchmark, record: ProcessRecord, log: PairLog) -> Iterator[BenchmarkProcess]:
    """Starts the benchmark. The record has its output once the block ends."""
    with ExitStack() as stack:
        # Not in the side's own folder, whose path may be longer than a socket's can be.
        address = Path(stack.enter_context(TemporaryDirectory(dir="/tmp"))) / "turns"
        listener = stack.enter_context(socket.create_server(str(address), family=socket.AF_UNIX))
        address.chmod(0o666)  # the job may be another user; its folder keeps the rest out
        listener.setblocking(False)
        stack.callback(log.end, side.name)
        process = side.start(
            benchmark.command, keep=True, sockets={_ADDRESS_VARIABLE: address}, log=log.begin(side.name)
        )
        record.sandboxing = process.started - process.asked
        record.seconds = record.own_seconds = time.perf_counter() - process.started
        try:
            with process:
                yield BenchmarkProcess(side, process, listener, record, stack, benchmark.on(side.name).aliases, log)
        finally:
            record.output = process.output
