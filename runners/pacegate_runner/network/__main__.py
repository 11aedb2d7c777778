"""The entry point of the proxy's process. It reads its settings from stdin, and exits when stdin closes."""

import os
import pickle
import socket
import ssl
import sys
import threading
import warnings
from tempfile import TemporaryFile

from pacegate_runner.network.proxy import Proxy
from pacegate_runner.network.start import ProxySettings

_REPORT_LIMIT = 20


def main() -> None:
    settings: ProxySettings = pickle.load(sys.stdin.buffer)
    reported: set[str] = set()

    def report(line: str) -> None:
        if line not in reported and len(reported) < _REPORT_LIMIT:
            reported.add(line)
            os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))

    warnings.simplefilter("ignore")  # about hosts that the operator has chosen not to verify
    proxy = Proxy(settings.policy, _tls(settings.certificate) if settings.certificate else None, report, settings.login)
    threading.Thread(target=_serve, args=(proxy, settings), daemon=True).start()
    sys.stdin.buffer.read()


def _serve(proxy: Proxy, settings: ProxySettings) -> None:
    listeners = [socket.socket(fileno=settings.descriptor)]
    if listeners[0].family == socket.AF_UNIX:
        with listeners[0] as rendezvous, rendezvous.accept()[0] as sandbox:
            descriptors = socket.recv_fds(sandbox, 1, 1 + len(settings.on_loopback))[1]
        listeners = [socket.socket(fileno=each) for each in descriptors]
    for listener, origin in zip(listeners, [None, *settings.on_loopback], strict=True):
        threading.Thread(target=proxy.serve, args=(listener, origin), daemon=True).start()


def _tls(certificate: bytes) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with TemporaryFile(buffering=0) as file:
        file.write(certificate)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


main()
