"""Mistakes in the `merge` section that would otherwise be silently misread."""

import pytest

from tests.bot.settings.test_config import errors, read

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("branches: main, release-.*", "merge.branches: put brackets around a list"),
        ("branches: main,dev", "merge.branches: put brackets around a list"),
        ("branches: main dev", "no branch's name has a space"),
        ("branches: [release-*]", "write release-.*"),
        ("branches: [refs/heads/main]", "without refs/heads/"),
        ("block_labels: frozen,wip", "merge.block_labels: put brackets around a list"),
        ("title: PR #{number}: {title}", "put quotes around"),
        ("fast_forward: 1\n  method: squash", "the method is always merge"),
        ("block_labels: Ship\n  require_labels: [ship]", "nothing could merge"),
        ("window: 4\n  batch: 2", "merge.window: this has no effect"),
        ("outside_checks: lint\n  queue: GitHub", "merge.outside_checks: this has no effect"),
        ("blocker_label: stop\n  queue: github", "merge.blocker_label: this has no effect"),
    ],
)
def test_a_mistake_is_reported_at_its_line(lines, cause):
    [error] = errors(f"merge:\n  {lines}")
    assert error.startswith("2: ")
    assert cause in error


def test_valid_values_that_resemble_mistakes_are_read():
    text = r"""merge:
      branches: 'v\d{1,2}\.\d*|release-.*|[a-z-]*'
      block_labels: ["no, not yet"]
      title: "#{number}"
    """
    merge = read(text).merge
    assert (merge.is_for_branch("v12.0"), merge.block_labels, merge.title) == (True, ("no, not yet",), "#{number}")


def test_skip_branches_takes_branches_out_of_those_to_merge_into():
    merge = read("merge: {branches: release-.*, skip_branches: release-1}").merge
    assert list(filter(merge.is_for_branch, ["main", "release-1", "release-10"])) == ["release-10"]
