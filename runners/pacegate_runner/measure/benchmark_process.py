"""Drives one benchmark process through its `pacegate_bench.steps` loops, over a Unix socket.

Each pass of a loop connects, sends its name and waits. The runner has it warm up, requests turns of some steps each,
and ends it by requesting zero steps. If the script leaves the loop first, its answer says so, and it is asked for
nothing but that end. Between requests the whole process tree is frozen, so that it cannot disturb the other side.
"""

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
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pacegate_runner.measure.pair_log import PairLog
from pacegate_runner.measure.passes import Turn
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.process import JobProblem, Process

T = TypeVar("T")

_ADDRESS_VARIABLE = "PACEGATE_TURNS"
_MESSAGE_LIMIT = 16 * 1024 * 1024


@dataclass(frozen=True)
class Loop:
    """A pass of a `pacegate_bench.steps` loop that has connected and is waiting to start."""

    name: str
    count: Annotated[int, Field(ge=1)] | None
    number: int = 0  # how many passes of this loop came before


@dataclass(frozen=True)
class WarmUp:
    workers: int  # background threads or children, such as a data loader's
    asynchronous: bool  # steps queue work on a device, so a turn ends with a sync
    has_left: bool = False


@dataclass(frozen=True)
class _LoopEnd:
    pass


_LOOP, _WARM_UP, _TURN, _LOOP_END = TypeAdapter(Loop), TypeAdapter(WarmUp), TypeAdapter(Turn), TypeAdapter(_LoopEnd)


@dataclass
class ProcessRecord:
    """The exit status, output and timings of one process."""

    status: int = 0
    output: str = ""
    seconds: float = 0  # how long it ran, not counting the time frozen
    sandboxing: float = 0  # seconds spent starting its sandbox, which `seconds` leaves out
    own_seconds: float = 0  # the part of `seconds` outside turns: start-up, warm-up and exit
    turns: dict[str, list[Turn]] = field(default_factory=lambda: defaultdict(list))
    passes: dict[str, list[list[Turn]]] = field(default_factory=lambda: defaultdict(list))  # the same turns
    rates: dict[str, float | None] = field(default_factory=dict)  # replace what loops reported; None withdraws it


class LeftLoop(Exception):
    """The benchmark exited or hung up in the middle of a loop, without saying that it had left."""


@dataclass(eq=False)
class BenchmarkProcess:
    """The runner's end of one side's process. The process is frozen except while a method here needs it."""

    side: Side
    record: ProcessRecord
    _process: Process
    _listener: socket.socket
    _stack: ExitStack
    _aliases: Mapping[str, str]
    _log: PairLog
    loop: Loop | None = None
    has_ended: bool = False
    has_left: bool = False  # the script left the current pass by itself
    _connection: socket.socket = field(init=False)
    _received: bytes = b""

    def advance(self) -> None:
        """Run the process until it reaches its next loop or exits."""
        self.loop = None
        with self._thawed():
            while not self._process.has_ended(within=0.1, unless_readable=[self._listener]):
                try:
                    self._connection = self._stack.enter_context(self._listener.accept()[0])
                except BlockingIOError:
                    continue
                self._connection.setblocking(False)
                self._received = b""
                hello = self._receive(_LOOP)
                name = self._aliases.get(hello.name, hello.name)
                if hello.number != len(self.record.passes[name]):  # it is another process's, with its own total
                    raise JobProblem(self.side.blame(f"two loops are named {name}; give each its own name"))
                self.loop, self.has_left = Loop(name, hello.count, hello.number), False
                self.record.passes[name].append([])
                self._process.tree.find_daemons()
                return
            self.record.status, self.has_ended = self._process.wait(), True
        self._process.tree.kill()
        self._process.await_output()
        self._log.end(self.side.name)

    def warm_up(self) -> WarmUp:
        with self._thawed():
            warm_up = self._exchange({"profile": False}, _WARM_UP)  # an older copy of the kit reads this key
            self._process.tree.find_daemons()
        self.has_left = warm_up.has_left
        return warm_up

    def turn(self, name: str, steps: int, core: int | None = None) -> Turn:
        if self.has_left:
            return Turn(0, 0, core, has_left=True)
        self._send({"steps": steps, "core": core})  # sent before the thaw, so that the process wakes only once
        with self._thawed(is_own=False):
            turn = self._receive(_TURN)
        self._keep(name, turn)
        return turn

    def _keep(self, name: str, turn: Turn) -> None:
        self.has_left = turn.has_left
        self.record.own_seconds += turn.paused
        if turn.steps:
            self.record.turns[name].append(turn)
            self.record.passes[name][-1].append(turn)

    @property
    def can_hand_off(self) -> bool:
        """Whether the process is a single thread, which is idle while it waits and so need not be frozen."""
        return not self.has_left and self._process.tree.is_one_thread

    def handoff(self, other: Self, name: str, steps: int, slice_steps: int, core: int | None) -> tuple[Turn, Turn]:
        """Run `steps` on both processes, which alternate by themselves every `slice_steps`. Either may stop early."""
        # `stroke` and `serves` are protocol keys: a project may import its own copy of the kit, of another version.
        request = {"steps": steps, "stroke": slice_steps, "core": core}
        for each, peer in zip((self, other), socket.socketpair(), strict=True):
            with peer:
                each._send({**request, "serves": each is self}, peer)
            each._process.tree.thaw()
        running, turns = [self, other], {}
        while running:
            for each in list(running):
                # Poll each in turn: one that has left its loop would keep the other waiting forever.
                if turn := each._poll(_TURN):
                    each._process.tree.freeze()
                    each._keep(name, turn)
                    each.record.seconds += turn.seconds + turn.paused
                    turns[each] = turn
                    running.remove(each)
        return turns[self], turns[other]

    def leave(self) -> None:
        """End the pass. The process is left running, so call `advance` next."""
        with self._thawed(then_freeze=False):
            self._exchange({"steps": 0}, _LOOP_END)
        self._connection.close()

    @contextmanager
    def _thawed(self, *, is_own: bool = True, then_freeze: bool = True) -> Iterator[None]:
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

    def _send(self, message: dict[str, Any], peer: socket.socket | None = None) -> None:
        line = json.dumps(message).encode() + b"\n"
        try:
            socket.send_fds(self._connection, [line], [peer.fileno()]) if peer else self._connection.sendall(line)
        except OSError as error:
            raise LeftLoop(self) from error

    def _receive(self, kind: TypeAdapter[T]) -> T:
        while (message := self._poll(kind)) is None:
            pass
        return message

    def _poll(self, kind: TypeAdapter[T]) -> T | None:
        """Return the next message, or None if it has not fully arrived within half a second."""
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
            problem = f"the benchmark sent {_ADDRESS_VARIABLE} a message that is not pacegate_bench's"
            raise JobProblem(self.side.blame(problem)) from None

    def wind_down(self) -> None:
        """Let a process that left its loop early run to its exit, to get its status and its last output."""
        self._listener.close()
        self._process.tree.thaw()
        self.record.status = self._process.wait()


@contextmanager
def start(side: Side, benchmark: Benchmark, record: ProcessRecord, log: PairLog) -> Iterator[BenchmarkProcess]:
    """Start the benchmark on one side. `record.output` is set when the block ends."""
    with ExitStack() as stack:
        # Under /tmp, because the side's folder may exceed the length limit of a socket's path.
        address = Path(stack.enter_context(TemporaryDirectory(dir="/tmp"))) / "turns"
        listener = stack.enter_context(socket.create_server(str(address), family=socket.AF_UNIX))
        address.chmod(0o666)  # the job may run as another user; the folder's mode keeps everyone else out
        listener.setblocking(False)
        stack.callback(log.end, side.name)
        process = side.start(
            benchmark.command, keep=True, sockets={_ADDRESS_VARIABLE: address}, log=log.begin(side.name)
        )
        record.sandboxing = process.started - process.asked
        record.seconds = record.own_seconds = time.perf_counter() - process.started
        try:
            with process:
                yield BenchmarkProcess(side, record, process, listener, stack, benchmark.on(side.name).aliases, log)
        finally:
            record.output = process.output
