"""Untrusted jobs that misbehave one after another on one runner, tested from the pull request to its checks."""

import pytest

from tests.support.probes import daemon, marked, new_mark
from tests.support.scene import config, reporting


@pytest.mark.long
def test_each_is_contained_and_the_next_job_runs(make_scene, sandboxing_machine, tmp_path, monkeypatch):
    monkeypatch.setenv("PACEGATE_RUNNER_TOKEN", "pgr_planted")
    (tmp_path / "token").write_text("pgr_planted")
    scene, mark = make_scene(reporting(rate=100)), new_mark()
    port = scene.harness.url.rpartition(":")[2]
    jobs = {
        "token": {"run": f"grep -aqs 'pgr_plante[d]' {tmp_path}/token /proc/[0-9]*/environ"},
        "database": {"run": f"test -e {scene.harness.settings.data_dir}"},
        "server": {"run": f": < /dev/tcp/127.0.0.1/{port}"},
        "sides": {"benchmark": f"test $(ls -d ../../*/checkout {tmp_path}/*/*/*/checkout | wc -l) -lt 2; cat result"},
        "child": {"run": daemon(mark)},
        "flood": {"run": "head -c 60000000 /dev/zero | tr '\\0' x"},
        "next": {"run": "true"},
    }
    scene.land(config(**jobs))
    scene.harness.isolation, scene.run_jobs = sandboxing_machine.isolation, True
    scene.open("zed")
    scene.comment("ana", "/ok-to-test")

    found_nothing = [name for name, conclusion in scene.check_runs if conclusion == "failure"]
    assert found_nothing == ["pacegate/token", "pacegate/database", "pacegate/server"]
    assert scene.check_runs[-1] == ("pacegate/next", "success")
    assert "Connection refused" in scene.log(3)
    assert "bytes left out]" in scene.log(6)
    assert marked(mark) == []
