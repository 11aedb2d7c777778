"""Titles that mark work in progress, and mistyped commands."""

import pytest

from pacegate_bot.commands.near_misses import intended_command
from pacegate_bot.commands.parser import ParsedCommand, bare_mentions, parse_commands
from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.features.review.work_in_progress import is_marked

NAMES = [name for command in COMMANDS for name in command.names]


@pytest.mark.parametrize(
    "title",
    [
        *("WIP", "wip: x", "[WIP] x", "(WIP) x", "{wip} x", "<WIP> x", "\u3010WIP\u3011x", "🚧 WIP x", "[ WIP ]x"),
        *("[MXNET-1383] WIP x", "[MXNET-1383][WIP] x", "MXNET-1383: wip x", "[v1.x] [docs, WIP] x", "Fix x [WIP]"),
        *("Fix x - WIP", "Work in progress: x", "Do not merge", "[DO NOT MERGE] x", "DO NOT MERGE testing ci"),
        *("Don't merge: x", "Don\u2019t merge yet", "[dont merge] x", "[do-not-merge] x", "AB-1 Do not merge this"),
        *("Do Not Merge benchmark run", "feat(io): WIP new reader", "Add x: WIP"),
        *("Do not merge Add a cache", "Add a cache (don't merge yet)"),
    ],
)
def test_titles_that_are_marked(title):
    assert is_marked(title)


@pytest.mark.parametrize(
    "title",
    [
        *("Wipe the cache", "[WIP-12] Fix x", "Remove the WIP flag", "Fix x (remove wip flag)", "swip", ""),
        *("Don't merge adjacent blocks", "Do not merge `None` into defaults", "Say why we do not merge it"),
    ],
)
def test_titles_that_are_not(title):
    assert not is_marked(title)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *(("/aprove", "/approve"), ("/approved", "/approve"), ("/approve.", "/approve"), ("/lgmt", "/lgtm")),
        *(("/lgtm!", "/lgtm"), ("/ok_to_test", "/ok-to-test"), ("/hodl", "/hold"), ("/asign", "/assign")),
        *(
            (other, None)
            for other in ("/clone", "/old", "/tests", "/rebase", "/reset", "/skip", "/ci", "/bin", "/home")
        ),
    ],
)
def test_near_misses(typed, name):
    (call,) = parse_commands(typed, ())
    assert intended_command(call, NAMES) == name


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *(("/ok to test", "/ok-to-test"), ("/OK to test abc1234", "/ok-to-test"), ("/un hold", "/unhold")),
        *(("/accept perf it is worth it", "/accept-perf"), ("/remove label bug", "/remove-label")),
        *(("@pacegate hlep", "@pacegate help"), ("@pacegate: halp, please!", "@pacegate help")),
        *(("@pacegate remvoe [bug]", "@pacegate remove"), ("@pacegate /retest", "/retest")),
        ("@pacegate ok to test", "/ok-to-test"),
        *(
            (other, None)
            for other in (
                *("/ok", "/ok to testing", "ok to test", "/azp run", "/gemini help", "/check clang", "/remove this"),
                *("@pacegate hello", "@pacegate held", "@pacegate removed", "@pacegate thanks!", "@pacegate closed it"),
                *("I think @pacegate approves", "@dependabot close", "@other hlep", "`@pacegate hlep`"),
                *("> @pacegate hlep", "@pacegate said [this]"),
            )
        ),
    ],
)
def test_near_misses_of_several_words(line, name):
    calls = [*parse_commands(line, {"pacegate"}), *bare_mentions(line, {"pacegate"})]
    assert {intended_command(call, NAMES) for call in calls} - {None} == {name} - {None}


def test_the_bot_is_asked_for_help_only_at_the_end_of_a_line():
    assert list(parse_commands("Hello @Pacegate, help!\n@pacegate help wanted here", {"pacegate"})) == [
        ParsedCommand("@pacegate help")
    ]
