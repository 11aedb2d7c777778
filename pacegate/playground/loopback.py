"""Serves a WSGI application on a free loopback port, from threads of this process."""

import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server


class _Handler(WSGIRequestHandler):
    def send_response(self, code: int, message: str | None = None) -> None:
        self.send_response_only(code, message)  # no log line, and no Date but the application's own


@contextmanager
def serving(application: Any, *, socket_file: str | None = None) -> Iterator[str]:
    """Serve the application and yield its URL. With `socket_file`, it listens on that Unix socket."""
    host = f"unix://{socket_file}" if socket_file else "127.0.0.1"
    server = make_server(host, 0, application, threaded=True, request_handler=_Handler)
    thread = threading.Thread(target=socketserver.BaseServer.serve_forever, args=(server, 0.02), daemon=True)
    thread.start()
    try:
        yield host if socket_file else f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()
