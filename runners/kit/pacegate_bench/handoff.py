"""Lets two single-threaded loops alternate directly, at a tenth of the cost of being frozen by the runner.

Each side runs a slice of steps, sends the number of its CPU core over the `peer` socket, and blocks until the other
side answers. If either starts a thread or a child, which would keep running meanwhile, both return to the runner.
"""

from __future__ import annotations

import socket
from collections.abc import Iterator

from pacegate_bench.affinity import Affinity


def slices(peer: socket.socket, affinity: Affinity, steps: int, slice_steps: int, goes_first: bool) -> Iterator[int]:
    """Yield a number of steps to run each time that it is this side's turn."""
    core = affinity.core()
    with peer:
        for done in range(0, steps, slice_steps):
            if not _await_turn(peer, affinity, core, hands_off=bool(done) or not goes_first):
                return
            yield min(slice_steps, steps - done)
            if not affinity.is_alone():
                peer.shutdown(socket.SHUT_RDWR)  # a child may hold a copy
                return
            core = affinity.core()
        if goes_first:  # wait for the other side's last slice
            _await_turn(peer, affinity, core, hands_off=True)


def _await_turn(peer: socket.socket, affinity: Affinity, core: int, *, hands_off: bool) -> bool:
    """Wait for the other side, pinned to its core: another core would wake slowly, and may run at another speed."""
    affinity.pin(core)
    try:
        if hands_off:
            peer.send(b"%d" % core)
        answer = peer.recv(16)
        if answer and int(answer) != core:
            affinity.pin(int(answer))
        return bool(answer)
    except OSError:
        return False
    finally:
        affinity.unpin()
