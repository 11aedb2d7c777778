"""What anyone can write on a pull request: comments, descriptions and commit messages."""

import json

import pytest

from pacegate_bot.commands.parser import commands_at_margin, parse_commands
from pacegate_bot.features.contributor.trailers import SIGNED_OFF, people_in
from tests.system.limits.caps import MB, capped, command

pytestmark = pytest.mark.long

LONGEST_COMMENT = 65_536  # GitHub's limit


def test_a_comment_may_have_50_commands(tmp_path):
    steps = [{"who": "zed", "comment": "/label bug\n" * count} for count in (51, LONGEST_COMMENT // 11, 50)]
    opening = {"who": "zed", "open": {"files": {"a": "1"}}}
    script = tmp_path / "script.yaml"
    script.write_text(json.dumps({"people": {"zed": "none"}, "labels": ["bug"], "steps": [opening, *steps]}))

    status, output = command("rehearse", "--json", script, seconds=40, megabytes=600)
    after = [json.loads(line) for line in output.splitlines()]
    assert (status, [each["labels"] for each in after]) == (0, [[], [], [], ["bug"]])
    assert sum("more than 50 commands" in each["body"] for each in after[-1]["comments"]) == 2


@pytest.mark.parametrize("piece", ["[", "` `` ", ">", "a <!--", '<a b="', "<b> ", "@pacegate add ", " ", "\\"])
def test_a_command_is_found_beside_the_longest_run_of_any_mark(piece):
    text = f"/lgtm\n\n{piece * LONGEST_COMMENT}"[: LONGEST_COMMENT - 1] + "x"
    assert capped(lambda: [str(each) for each in parse_commands(text, {"pacegate"})]) == ["/lgtm"]


def test_a_long_tag_costs_no_more_than_its_length():
    texts = [f"/lgtm\n\n<div>\n{piece * 16_000}x" for piece in ("<b> ", "    ", '<a "', "<a''")]
    found = capped(lambda: [[*parse_commands(text, ()), *commands_at_margin(text)] for text in texts])
    assert [list(map(str, calls)) for calls in found] == [["/lgtm", "/lgtm"]] * 4


def test_a_commit_message_has_no_limit():
    message = "\n".join([" " * MB, "Signed-off-by:" + " " * MB, "<" * MB, "\n" * 99_000, "Signed-off-by: A <a@b.c>"])
    assert capped(lambda: list(map(str, people_in(message, SIGNED_OFF)))) == ["A <a@b.c>"]
