"""GitHub's App manifest flow, served from a temporary page on loopback.

The page posts the manifest to GitHub, where the user confirms it. GitHub redirects the browser back with a single-use
code, which `Registration` exchanges for the App's secrets.
"""

import hmac
import json
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask, Response, make_response, render_template, request
from werkzeug.serving import WSGIRequestHandler, make_server

from pacegate.setup.save_credentials import save_secrets, settings_text
from pacegate_bot.github.app_manifest import AppPlan, NewApp, convert, install_url
from pacegate_bot.github.errors import GitHubError

_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


class SetupError(Exception):
    """Fetching or saving the secrets failed. Nothing is lost, and the same code can be tried again."""


class Registration:
    """Exchanges GitHub's code for the App's secrets, and keeps them in memory until they are saved."""

    def __init__(self, plan: AppPlan, path: Path, token: str | None = None) -> None:
        self.plan = plan
        self._token = token
        self.path = path
        self.outcome: tuple[NewApp, Path] | None = None
        self._app: NewApp | None = None
        self._lock = threading.Lock()

    def complete(self, code: str) -> tuple[NewApp, Path]:
        with self._lock:
            try:
                self._app = app = self._app or convert(self.plan.api_url, code, self._token)
                self.outcome = self.outcome or (app, save_secrets(self.path, settings_text(self.plan, app)))
            except GitHubError as error:
                raise SetupError(f"The App's secrets could not be fetched: {error}.") from None
            except OSError as error:
                raise SetupError(f"The App's secrets could not be written to {self.path}: {error.strerror}.") from None
            return self.outcome


class _SilentHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """Log nothing, since a request's URL contains the code."""


def _site(registration: Registration, state: str, done: threading.Event, on_error: Callable[[str], None]) -> Flask:
    site, plan = Flask(__name__), registration.plan

    def page(status: int = 200, **facts: object) -> Response:
        return make_response(render_template("setup.html", plan=plan, **facts), status, _HEADERS)

    @site.before_request
    def require_state() -> Response | None:
        """Reject requests without this run's `state`, so that no web page or local user can substitute an App."""
        if hmac.compare_digest(request.args.get("state", "").encode(), state.encode()):
            return None
        return page(403, problem="This address is not from this run of pacegate setup. Open the one that it printed.")

    @site.get("/")
    def offer() -> Response:
        manifest = plan.manifest() | {"redirect_url": f"{request.host_url}created"}  # a tunnel may have another port
        return page(action=plan.form_url(state), manifest=json.dumps(manifest), path=registration.path)

    @site.get("/created")
    def created() -> Response:
        try:
            app, path = registration.complete(request.args["code"])
        except SetupError as error:
            on_error(problem := f"{error} Leave pacegate setup running, and reload the page to try again.")
            return page(503, problem=problem)
        response = page(app=app, path=path, install_url=install_url(app.page))
        response.call_on_close(done.set)
        return response

    return site


@contextmanager
def serve_setup_page(
    registration: Registration, listener: socket.socket, on_error: Callable[[str], None]
) -> Iterator[str]:
    """Serve the page and yield its URL. Leaving the block waits until the browser is back and the secrets are saved."""
    state, done, (host, port) = secrets.token_urlsafe(16), threading.Event(), listener.getsockname()
    site = _site(registration, state, done, on_error)
    server = make_server(host, port, site, threaded=True, request_handler=_SilentHandler, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://{host}:{port}/?state={state}"
        done.wait()
    finally:
        server.shutdown()
