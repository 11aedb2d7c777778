"""The limits on what is sent to the service, which here runs under gunicorn with a cap on CPU time and memory."""

import hashlib
import hmac
import json
import socket
from contextlib import closing

import psutil
import pytest
import requests

from pacegate.playground.processes import child_process, environment_for
from pacegate_bot.model.clock import system_clock
from pacegate_bot.store import logs
from pacegate_runner.agent.client import Client
from pacegate_runner.protocol import API_ROOT, JobResult, MetricResult, Offer
from tests.support.scene import H200, config
from tests.system.limits.caps import MB, cap

pytestmark = pytest.mark.long

TOO_LARGE = 413, {"error": "the request is over the limit of 25 MB"}


@pytest.fixture
def served(make_scene, tmp_path):
    """A scene, and the address of a capped web process on its database."""
    scene = make_scene(config(net={"benchmark": "run"}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, arguments = f"http://127.0.0.1:{listener.getsockname()[1]}", ["web", f"--bind=fd://{listener.fileno()}"]
        with child_process("web", arguments, environment_for(scene.world), tmp_path, [listener.fileno()]) as web:
            listener.close()
            requests.get(f"{url}/healthz", timeout=120).raise_for_status()
            for child in psutil.Process(web.process.pid).children():
                cap(child, seconds=60, megabytes=1000)
            yield scene, url
    assert "Traceback" not in web.log.read_text()


def in_chunks(body):
    return (body[start : start + MB] for start in range(0, len(body), MB))


def test_a_webhook_may_have_25_mb(served):
    scene, url = served

    def post(body, sent_as=bytes):
        digest = hmac.new(scene.hub.hooks.secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {"X-GitHub-Event": "ping", "X-Hub-Signature-256": f"sha256={digest}"}
        answer = requests.post(f"{url}/webhook", sent_as(body), headers=headers)
        return answer.status_code, answer.json()

    largest = b'{"zen": "Calm."}'.ljust(25 * MB)
    for sent_as in (bytes, in_chunks):
        assert post(largest, sent_as) == (202, {"status": "accepted"})
        assert post(largest + b" ", sent_as) == TOO_LARGE
    for start, piece, end in ((b"", b'{"a":', b""), (b'{"a":', b"9", b"}"), (b"", b"a=1&", b""), (b"", b"%", b"")):
        status, answer = post(start + piece * (25 * MB // len(piece) - 9) + end)
        assert (status, "JSON" in answer["error"]) == (400, True), piece
    assert post(b'{"a": [' + b"0," * (12 * MB) + b"0]}")[0] == 202


def test_a_job_may_report_5000_metrics_and_its_log_keeps_50_mb(served):
    scene, url = served
    scene.open("ana")
    token = scene.store.runners.create_token("box")

    def report(result):
        body = b'{"lease": 1, "result": %s}' % result
        answer = requests.post(f"{url}{API_ROOT}/jobs/1/result", body, headers={"Authorization": f"Bearer {token}"})
        return answer.status_code, answer.json()

    def log():
        return requests.get(f"{url}/builds/1/logs/1").content

    parts = [f"{number}\n".rjust(MB, ".") for number in range(51)]
    metrics = [MetricResult(name=f"m{number}", unit="s", better="lower", head=number) for number in range(5001)]
    with closing(Client(url, token)) as client:
        job = client.claim(Offer(instance="box", name="box", device=H200))
        for number, part in enumerate(parts[:50]):
            client.send_log(job, number * MB, part)
        assert hashlib.sha256(log()).digest() == hashlib.sha256("".join(parts[:50]).encode()).digest()
        client.send_log(job, 50 * MB, parts[50])
        kept = [line.lstrip(b".").decode() for line in log().splitlines()]
        assert kept == [*map(str, range(25)), "", "[1,048,576 bytes left out]", *map(str, range(26, 51))]
        assert logs.tail(scene.store.database, job.job_id, 4) == (".50\n", True)

        status, answer = report(json.dumps({"metrics": [each.model_dump() for each in metrics]}).encode())
        assert (status, "result.metrics: Tuple should have at most 5000 items" in answer["error"]) == (400, True)
        assert report(b'{"notes": [' + b"0," * (12 * MB) + b"0]}") == (
            400,
            {"error": "result.notes.0: Input should be a valid string"},
        )
        assert report(b" " * 25 * MB) == TOO_LARGE
        client.report(job, JobResult(metrics=metrics[:-1]))
    scene.harness.clock.now = max(scene.harness.clock.now, system_clock())  # which the web process goes by
    scene.settle()
    assert scene.said("BUILD PASSED")
    assert len(requests.get(f"{url}/api/v1/builds/1").json()["jobs"][0]["metrics"]) == 5000
    assert requests.get(f"{url}/builds/1").ok
