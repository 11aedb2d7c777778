import json
import socket

from typer.testing import CliRunner

from pacegate.cli import app


def test_an_address_that_does_not_answer_is_explained_in_plain_words(tmp_path):
    with socket.socket() as taken:  # bound, so that no other program listens there
        taken.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        settings = {"GITHUB_URL": url, "PUBLIC_URL": url, "GITHUB_TOKEN": "ghp_x", "DATA_DIR": str(tmp_path)}
        variables = {f"PACEGATE_{name}": value for name, value in settings.items()} | {"DATABASE_URL": None}
        done = CliRunner().invoke(app, ["doctor", "--json"], env=variables)

    said = {each["check"]: each["message"] for each in json.loads(done.stdout)["findings"]}
    assert said["address"] == f"{url} does not answer from here: nothing listens there"
    assert said["credentials"] == f"{url} cannot be asked: nothing listens there"
