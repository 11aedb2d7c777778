"""The flame graph's layout, and how long its stacks and traces are kept."""

import random
from itertools import pairwise

import pytest
import requests

from pacegate_bot.store import builds
from pacegate_bot.web.pages.flame_graph import flame_graph


def stack(frames, base, head):
    return {"frames": frames, "base_seconds": base, "head_seconds": head}


def test_new_and_removed_work_both_show_and_noise_is_not_marked():
    graph = flame_graph([stack("ao", 1, 0), stack("as", 6, 6.1), stack("an", 0, 2.9)], "step")
    assert [(box.label, box.change, box.trend, box.x, box.width) for box in graph.boxes if box.row == 2] == [
        ("▲ n", "+2,900 ms", "much-slower", 0, 29),
        ("s", "", "same", 29, 61),
        ("▽ o", "−1,000 ms", "faster", 90, 10),
    ]
    assert flame_graph([stack("a", 0, 0)], "step") is None


def test_a_label_starts_with_the_line_and_its_description_has_the_whole_name():
    _, line, library = flame_graph([stack(["forward (lm/model.py:14)", "torch.nn.Linear.forward"], 1, 1)], "step").boxes
    assert (line.label, library.label) == ("model.py:14 forward", "Linear.forward")
    assert line.description == "forward (lm/model.py:14): 1,000 → 1,000 ms"


@pytest.mark.parametrize("seed", range(12))
def test_boxes_lie_under_their_callers_and_never_overlap(seed):
    chance = random.Random(seed)
    times = [0, 5e-324, 1e308, 1] if seed % 3 == 0 else [0, 0.5, 1]
    stacks = [
        stack(chance.choices("abc", k=chance.randint(1, 40)), *chance.choices(times, k=2))
        for _ in range(chance.randint(2, 80))
    ]
    boxes = flame_graph(stacks, "step", zoom=chance.choice([0, -1, 10**9, chance.randrange(100)])).boxes
    assert 0 < len(boxes) <= 500
    newest = {}
    for box in boxes:
        newest[box.row] = box
        caller = newest[max(box.row - 1, 0)]
        assert caller.x - 0.01 <= box.x <= box.x + box.width <= caller.x + caller.width + 0.01
    for left, right in pairwise(sorted(boxes, key=lambda box: (box.row, box.x))):
        assert left.row < right.row or left.x + left.width <= right.x + 0.01


@pytest.mark.long
def test_stacks_are_kept_apart_and_expire_with_the_traces_leaving_no_dead_link(make_project):
    project = make_project()
    scene, address = project.scene, f"{project.url}/builds/{project.build}"
    _, _, build = builds.find(scene.store.database, project.build)
    assert [each.stacks for job in build.jobs for each in job.result.diagnoses] == [()]
    assert "traces/" not in scene.said("BUILD FAILED")[0]
    assert all(words in requests.get(address).text for words in ("<rect", "traces/head.json"))

    scene.tick(scene.harness.settings.keep_artifacts.total_seconds())
    scene.store.jobs.forget_old()
    for url in (address, project.url + project.pages[-1]):
        text = requests.get(url).text
        assert not any(words in text for words in ("<rect", "traces/head.json"))
        assert all(words in text for words in ("The traces and the flame graph are no longer kept", "aten::item"))
    assert requests.get(project.url + project.pages[-1][:-1] + "2").status_code == 404
