"""The seccomp filter for untrusted jobs in bubblewrap.

It blocks what namespaces still share with the host: the kernel's keyrings, where some sites keep Kerberos tickets, and
vsock, which reaches a virtual machine's host. It also blocks io_uring, which can open a socket without a system call.
"""

import errno
import os
import platform
import socket
import struct
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06  # classic BPF
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # offsets in the kernel's seccomp_data
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.ENOSYS  # a denied call fails as if the kernel did not have it
_X32 = 0x40000000  # system call numbers from here up belong to the x32 ABI, and are all denied
_IO_URING_SETUP = 425


class _Abi(NamedTuple):
    architecture: int
    socket: int  # the number of the socket() system call
    denied: tuple[int, ...]  # add_key, request_key and keyctl; on i386 also socketcall, whose arguments are hidden


_ABIS = {
    "x86_64": (_Abi(0xC000003E, 41, (248, 249, 250)), _Abi(0x40000003, 359, (286, 287, 288, 102))),
    "aarch64": (_Abi(0xC00000B7, 198, (217, 218, 219)),),
}


@cache
def filter_file() -> Path | None:
    """Return a path from which child processes can read the compiled filter, or None on an unknown architecture."""
    if not (abis := _ABIS.get(platform.machine())):
        return None
    with TemporaryFile() as file:  # Pythons that are built for an old glibc, as conda's are, have no memfd_create
        descriptor = os.dup(file.fileno())
    os.write(descriptor, b"".join([*(step for abi in abis for step in _steps_for(abi)), _step(_RETURN, _DENY)]))
    return Path(f"/proc/{os.getpid()}/fd/{descriptor}")


def _steps_for(abi: _Abi) -> list[bytes]:
    """Return the BPF instructions that decide all calls of one ABI. Other ABIs fall through to the next ones."""
    deny = _step(_RETURN, _DENY)
    rules = [_step(_LOAD, _NUMBER), _step(_JUMP_IF_AT_LEAST, _X32, skip_if_not=1), deny]
    for number in (*abi.denied, _IO_URING_SETUP):
        rules += [_step(_JUMP_IF_EQUAL, number, skip_if_not=1), deny]
    rules += [_step(_JUMP_IF_EQUAL, abi.socket, skip_if_not=3), _step(_LOAD, _FIRST_ARGUMENT)]
    rules += [_step(_JUMP_IF_EQUAL, socket.AF_VSOCK, skip_if_not=1), deny, _step(_RETURN, _ALLOW)]
    return [_step(_LOAD, _ARCHITECTURE), _step(_JUMP_IF_EQUAL, abi.architecture, skip_if_not=len(rules)), *rules]


def _step(operation: int, value: int, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", operation, 0, skip_if_not, value)
