"""Who gets a runner, and what a runner may do with the job that it has leased."""

from collections import Counter
from contextlib import closing

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from pacegate_bot.model.fairness import WHOLE_REPOSITORY, Usage, WaitingJob, fair_order
from pacegate_runner.agent.client import Client, JobGone, Rejected
from pacegate_runner.devices import fits, gpus_for
from pacegate_runner.protocol import PIECE_SIZE, Artifact, Demand, Device, JobResult, Offer

EIGHT = Device(kind="gpu", name="NVIDIA H100", count=8)


def titles(scene):
    return [run.output["title"] for run in scene.world.repository.check_runs]


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from("abc")), min_size=1, max_size=40))
def test_with_one_runner_no_repository_or_author_is_served_twice_while_another_waits(homes):
    waiting, last_turn, served = [WaitingJob(n, *home, "") for n, home in enumerate(homes)], {}, []
    while waiting:
        job = fair_order(waiting, Usage(Counter(), last_turn))[0]
        repositories = Counter(each.repository_id for each in served)
        authors = Counter(each.author for each in served if each.repository_id == job.repository_id)
        assert repositories[job.repository_id] == min(repositories[each.repository_id] for each in waiting)
        assert authors[job.author] == min(
            authors[each.author] for each in waiting if each.repository_id == job.repository_id
        )
        waiting.remove(job)
        served.append(job)
        last_turn |= {(job.repository_id, whose): len(served) for whose in (job.author, WHOLE_REPOSITORY)}


def test_a_busy_author_starves_nobody_and_a_waiting_job_shows_its_place(project):
    scene, fleet = project({name: {"run_if_changed": name} for name in "abcdefg"})
    scene.open("ana", dict.fromkeys("abcdefg", ""))
    scene.open("bo", dict.fromkeys("ab", ""))
    scene.wait(seconds=30)
    places = [title.removeprefix("Waiting for a runner: ").removesuffix(" in line") for title in titles(scene)]
    assert places == ["1st", "3rd", "5th", *["among the next 10"] * 4, "2nd", "4th"]

    fleet.run()
    assert [job.source.number for job in fleet.taken] == [1, 2, 1, 2, 1, 1, 1, 1, 1]


def test_one_runner_lets_its_gpus_fall_idle_for_a_large_job(project, database_url):
    scene, fleet = project({"large": {"runs_on": "8xH100"}, "small": {}, "pair": {"gpus": 2}}, database_url)
    scene.open("ana")

    def claim(instance, free):
        job = fleet.client.claim(Offer(instance=instance, name=instance, device=EIGHT, free=free))
        return job and (job.spec.name, job.gpus)

    assert [claim("a", 5), claim("b", 5), claim("a", 7), claim("b", 1), claim("b", 4), claim("a", 8)] == [
        *(None, ("small", 1), None, None, ("pair", 2), ("large", 8))
    ]
    scene.settle()
    assert titles(scene) == ["Running on 8 × NVIDIA H100", "Running on NVIDIA H100", "Running on 2 × NVIDIA H100"]


@pytest.mark.parametrize(
    ("demand", "offered", "gpus"),
    [
        ({"runs_on": ["4xH100"]}, {}, 4),
        ({"runs_on": ["16xH100"]}, {}, None),
        ({"runs_on": ["4xH100"], "gpus": 2}, {}, None),
        ({"gpus": 1}, {"device": Device(kind="cpu", name="x")}, None),
        ({"nodes": 2}, {}, None),
        ({"nodes": 2, "gpus": 8}, {"nodes": 4}, 8),
        ({"has_image": True}, {}, None),
        ({"is_strangers": True}, {}, None),
        ({"secrets": ["A", "B"]}, {"secrets": ["A"]}, None),
        ({"secrets": ["A"], "has_image": True}, {"secrets": ["A"], "runs_images": True}, 1),
    ],
)
def test_what_fits_a_runner_and_how_many_gpus_it_takes(demand, offered, gpus):
    demand, offer = Demand(**demand), Offer(**{"instance": "a", "name": "a", "device": EIGHT, **offered})
    assert (gpus_for(demand, offer) if fits(demand, offer) else None) == gpus


def test_an_untrusted_job_waits_for_a_sandbox_and_is_not_trusted(project):
    scene, fleet = project({"unit": {"secrets": "HF_TOKEN", "coverage": "c.xml"}})
    bare = fleet.offer.model_copy(update={"instance": "bare", "takes_strangers": False})
    scene.wait(minutes=2)
    scene.open("zed")
    scene.comment("ana", "/ok-to-test")
    base = fleet.client.claim(bare)
    assert (base.spec.side, base.spec.trusted, base.spec.secrets, fleet.client.claim(bare)) == ("base", True, (), None)
    scene.settle()
    assert scene.said("No runner that is online fits `unit` (needs a sandbox)")
    fleet.run()
    assert not fleet.taken[-1].spec.trusted
    assert scene.said("`unit` ran without its secrets")


def test_a_ticket_is_valid_for_one_job_and_lease_and_failed_attempts_are_shown(project):
    scene, fleet = project({"unit": {}, "other": {}})
    scene.open("ana")
    job, other = fleet.client.claim(fleet.offer), fleet.client.claim(fleet.offer)
    fleet.client.send_log(job, 0, "", waiting_for="Slurm: Resources")
    scene.settle()
    assert titles(scene)[0] == "Waiting for Slurm: Resources"

    with closing(Client(scene.harness.url, job.ticket)) as launched:
        assert launched.arrive(job.job_id, job.lease, EIGHT).spec == job.spec
        with pytest.raises(Rejected, match="unknown or revoked"):
            launched.claim(fleet.offer)
        with pytest.raises(JobGone):
            launched.report(other, JobResult())
        for _ in range(4):
            fleet.client.release(job, "it was pre-empted", is_preempted=True)
            job = fleet.client.claim(fleet.offer)
        with pytest.raises(JobGone):
            launched.report(job, JobResult())
    for each in (job, other):
        fleet.client.report(each, JobResult())
    scene.settle()
    assert scene.said("`unit` had to start again, through no fault of this change: it was pre-empted.")


def test_artifacts_are_downloads_until_the_stated_day(project, database_url):
    scene, fleet = project({"unit": {}}, database_url)
    scene.open("ana")
    job, name, content = fleet.client.claim(fleet.offer), "out/é #1.html", bytes(range(256)) * 4000
    for offset in (0, 0, PIECE_SIZE):
        fleet.client.send_piece(job, name, offset, content[offset : offset + PIECE_SIZE])
    with pytest.raises(Rejected, match="starts at a multiple"):
        fleet.client.send_piece(job, name, 1, b"x")
    fleet.client.report(job, JobResult(artifacts=[Artifact(name=name, size=len(content))]))
    scene.settle()

    url = f"{scene.harness.url}/builds/1/artifacts/1/out/%C3%A9%20%231.html"
    until = scene.harness.clock() + scene.harness.settings.keep_artifacts
    assert scene.said(f"kept until {until:%Y-%m-%d}: [`{name}`]({url}) (1,000 KB)")
    answer = requests.get(url)
    assert (answer.content, answer.headers["Content-Type"]) == (content, "application/octet-stream")
    assert answer.headers["Content-Disposition"].startswith("attachment")
    scene.tick(15 * 86400)
    scene.settle()
    assert requests.get(url).status_code == 404
