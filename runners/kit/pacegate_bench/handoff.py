"""Two loops that hand the turn straight to each other, which costs a tenth of asking the runner to freeze one."""

from __future__ import annotations

import socket
from collections.abc import Iterator

from pacegate_bench.affinity import Affinity


def strokes(baton: socket.socket, seat: Affinity, steps: int, stroke: int, *, serves: bool) -> Iterator[int]:
    """Yields a number of steps whenever it is this side's turn. It ends early if either side starts a thread or child,
    which only the runner could hold still."""
    core = seat.core()
    with baton:
        for done in range(0, steps, stroke):
            if not _await_turn(baton, seat, core, hands_over=bool(done) or not serves):
                return
            yield min(stroke, steps - done)
            if not seat.is_alone():
                baton.shutdown(socket.SHUT_RDWR)  # a child may hold a copy
                return
            core = seat.core()
        if serves:  # the other side's last stroke is still to come
            _await_turn(baton, seat, core, hands_over=True)


def _await_turn(baton: socket.socket, seat: Affinity, core: int, *, hands_over: bool) -> bool:
    """Both wait pinned to one core: another would be slow to wake, and may be running at another speed."""
    seat.pin(core)
    try:
        if hands_over:
            baton.send(b"%d" % core)
        answer = baton.recv(16)
        if answer and int(answer) != core:
            seat.pin(int(answer))
        return bool(answer)
    except OSError:
        return False
    finally:
        seat.unpin()
