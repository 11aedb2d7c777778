"""`HISTORIES=500` plays more of them, from `FIRST_SEED` on."""

from contextlib import closing

import pytest

from tests.system.oracle.history import History
from tests.system.oracle.play import seeds
from tests.system.oracle.shortcuts import with_shortcuts

pytestmark = pytest.mark.long


@pytest.mark.parametrize("seed", seeds("HISTORIES"))
def test_nothing_unapproved_held_or_untested_lands_and_all_that_is_good_does(
    seed, make_scene, tmp_path, monkeypatch, record_property
):
    with closing(History(seed, with_shortcuts(make_scene, monkeypatch), f"sqlite:///{tmp_path}/shared.db")) as history:
        history.play()
    history.report(record_property)
