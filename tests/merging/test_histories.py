import os
from contextlib import closing

import pytest

from tests.merging.history import History

pytestmark = pytest.mark.long


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "3"))))
def test_nothing_unapproved_held_or_untested_lands_and_all_that_is_good_does(
    seed, make_scene, tmp_path, record_property
):
    with closing(History(seed, make_scene, f"sqlite:///{tmp_path}/shared.db")) as history:
        history.play()
    for what, count in history.seen.items():
        record_property(what, count)
