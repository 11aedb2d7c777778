"""How a loop describes itself to a runner that observes it."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from pacegate_bench.observing import loops
from pacegate_bench.timing import Timer


@pytest.mark.parametrize(("rank", "warm_ups"), [(0, [3]), (1, [])])
def test_only_the_first_rank_is_described_even_without_a_variable_that_names_it(tmp_path, monkeypatch, rank, warm_ups):
    request = {"counted": {}, "sampled": [], "samples_whole_run": False, "checkout": "/", "packages": []}
    (tmp_path / "request.json").write_text(json.dumps(request))
    (described := tmp_path / "loops.jsonl").touch()
    monkeypatch.setenv("PACEGATE_OBSERVE", str(tmp_path))
    monkeypatch.setattr(loops, "process_group", lambda _: SimpleNamespace(rank=rank))

    loops.observed(iter(()), Timer("loop", 1, None), np.int64(3), None)

    assert [json.loads(line)["warmup"] for line in described.read_text().splitlines()] == warm_ups
