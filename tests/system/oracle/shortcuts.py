"""Makes a seed cheaper, by leaving out work that other tests cover: sockets, and compiling the same SQL again."""

import io
import sys
from urllib.parse import unquote, urlsplit

import requests
from requests.structures import CaseInsensitiveDict
from sqlalchemy import create_engine

from pacegate_bot.store import database
from pacegate_runner import git

_DIALECT, _COMPILED = create_engine("sqlite:///unused").dialect, {}


def with_shortcuts(make_scene, monkeypatch):
    monkeypatch.setattr(database, "create_engine", _engine)

    def make(*arguments, **options):
        _skip_the_network(scene := make_scene(*arguments, **options), monkeypatch)
        return scene

    return make


def _engine(*arguments, **options):
    engine = create_engine(*arguments, **options, execution_options={"compiled_cache": _COMPILED})
    engine.dialect = _DIALECT  # which is part of the cache's keys
    return engine


def _skip_the_network(scene, monkeypatch):
    """HTTP requests become calls of the same two applications, and git fetches from a path. Pushes stay as they are."""
    applications = {scene.hub.url: scene.world.site, scene.harness.url: scene.harness._application}

    scene.world.site.config["PROPAGATE_EXCEPTIONS"] = True

    def request(_, method, url, data=None, headers=(), **__):
        parts, body = urlsplit(url), data.encode() if isinstance(data, str) else data or b""
        environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in dict(headers).items()}
        environ |= {
            "REQUEST_METHOD": method.upper(),
            "RAW_URI": parts.path,
            "PATH_INFO": unquote(parts.path, "latin-1"),
            "QUERY_STRING": parts.query,
            "HTTP_HOST": parts.netloc,
            "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
            "CONTENT_LENGTH": str(len(body)),
            "wsgi.input": io.BytesIO(body),
            "wsgi.errors": sys.stderr,
            "wsgi.url_scheme": "http",
        }
        response = requests.Response()

        def start(status, headers):
            response.status_code, response.headers = int(status.split()[0]), CaseInsensitiveDict(headers)

        response.raw = io.BytesIO(b"".join(applications[f"http://{parts.netloc}"](environ, start)))
        response.encoding = "utf-8"
        return response

    monkeypatch.setattr(requests.Session, "request", request)
    settings = {
        "protocol.file.allow": "always",
        "core.fsync": "none",
        f"url.{scene.hub.directory}/.insteadOf": f"{scene.hub.url}/",
        f"url.{scene.hub.url}/.pushInsteadOf": f"{scene.hub.url}/",
    }
    monkeypatch.setattr(git, "_SAFE", git._SAFE | settings)
