import json
import subprocess
import sys

import pytest

from pacegate_bot.settings.redaction import Redactor
from tests.support.tools import clean_environment

LEAKY = """
import logging, threading, structlog
from pacegate.cli.preparation import service_settings
settings = service_settings()
structlog.get_logger().info("ours", deep={"list": [ValueError(settings.webhook_secret.get_secret_value())]})
logging.getLogger("library").warning("theirs: %s", "LEAK/pass")
thread = threading.Thread(target=lambda: {}["ghs_" + "LEAK"])
thread.start(), thread.join()
raise RuntimeError(settings.database)
"""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ghs_a, ghs_1_eyJhbGciOi.eyJpc3Mi.c2ln-_ and pgr_a-b_c", "***, *** and ***"),
        ("x%3Aghu_" + "a" * 500, "x%3A***"),
        ("a JWT eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOjF9.c2ln here", "a JWT *** here"),
        ("Authorization: Basic eC1hY2Nlc3M6eA==", "Authorization: Basic ***"),
        ("postgres://me:p@ss@db:5432/x", "postgres://me:***@db:5432/x"),
        ("GET /auth/callback?code=abc&state=def HTTP", "GET /auth/callback?code=***&state=*** HTTP"),
        ("{'code': 'abc', 'client_secret': 'def'}", "{'code': '***', 'client_secret': '***'}"),
        ("key -----BEGIN RSA PRIVATE KEY-----\nMIIE cut off", "key ***"),
        ("acme/highs_and_lows at http://host:80/a@b", "acme/highs_and_lows at http://host:80/a@b"),
    ],
)
def test_a_secret_is_known_by_its_shape(text, shown):
    assert Redactor().text(text) == shown


@pytest.mark.long
def test_every_line_is_json_without_secrets_whoever_writes_it():
    variables = {"PACEGATE_WEBHOOK_SECRET": "LEAK-hook", "DATABASE_URL": "postgres://me:LEAK%2Fpass@127.0.0.1/db"}
    done = subprocess.run([sys.executable, "-c", LEAKY], env=clean_environment(**variables), capture_output=True)

    ours, theirs, in_thread, crash = map(json.loads, done.stderr.splitlines())
    assert (ours["deep"], ours["level"]) == ({"list": ["***"]}, "info")
    assert (theirs["event"], theirs["logger"]) == ("theirs: ***", "library")
    assert in_thread["exception"].endswith("KeyError: '***'")
    assert crash["exception"].endswith("postgres://me:***@127.0.0.1/db")
    assert b"LEAK%" not in done.stderr
