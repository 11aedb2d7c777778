import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pacegate_bot.commands.parser import parse_commands
from pacegate_bot.messages.markdown import code, fenced, plain, table
from pacegate_bot.messages.status import status_of
from pacegate_bot.model.decision import Requirement


def calls(text):
    return [str(call) for call in parse_commands(text, {"pacegate", "label-bot"})]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/lgtm", ["/lgtm"]),
        ("Fine.\r\n/LGTM  \r\n/Approve   no-issue\r\n", ["/lgtm", "/approve no-issue"]),
        ("- a nit\n/lgtm", ["/lgtm"]),
        ("> quoted\n\n/lgtm", ["/lgtm"]),
        ("/lgtm\n---\nsent from my phone", ["/lgtm"]),
        ("<!-- template -->\n/kind bug <!-- or feature -->", ["/kind bug"]),
        ("```\ncode\n```\n/lgtm", ["/lgtm"]),
        ("<details>\n\n/lgtm\n\n</details>", ["/lgtm"]),
        ("/label __init__ *x* c++", ["/label __init__ *x* c++"]),
        ('<img width="9" alt="a > b" src="x" />\n/lgtm cancel\n/kind bug', ["/lgtm cancel", "/kind bug"]),
        ("/label `good first issue`", ["/label good first issue"]),
        ("</details>\n/lgtm", ["/lgtm"]),
        ("/lgtm\u00a0", ["/lgtm"]),
        ("See [a](b). @PaceGate add [Scala,  Feature request] ok", ["@pacegate add [Scala, Feature request]"]),
        ("@label-bot remove[a] @pacegate[bot]: Update []", ["@pacegate remove [a]", "@pacegate update []"]),
    ],
)
def test_commands_that_count(text, expected):
    assert calls(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "say /lgtm",
        " /lgtm",
        "text\n  /lgtm",
        "    /lgtm",
        "- /lgtm",
        "# /lgtm",
        "/usr/bin/python",
        "\\/lgtm",
        "&#47;lgtm",
        "`/lgtm`",
        "`a`/lgtm",
        "`start\n/lgtm\nend`",
        "~~~\n/lgtm",
        "````\n```\n/lgtm\n```\n````",
        "> /lgtm",
        "> lazily quoted\n/lgtm",
        "> @pacegate add [a]",
        "`@pacegate add [a]`",
        "<!--\n\n/lgtm\n\n-->",
        "text <!--\n/lgtm\n--> more",
        "<div><!--\n\n/lgtm\n\n--></div>",
        "<blockquote>\n\n/lgtm\n\n</blockquote>",
        "<pre>\n/lgtm\n</pre>",
        '<div title="\n/lgtm\n">',
        "<details>\n```\n/lgtm\n```",
        "> <br>\n> /lgtm",
        "a <code>\n/lgtm\n</code>",
        '[a](b "\n/lgtm\n")',
        '[a]: b "\n/lgtm\n"',
        "![\n/lgtm\n](x.png)",
        "me@pacegate add [a]",
        "@pacegate-dev add [a]",
    ],
)
def test_text_that_is_inert(text):
    assert calls(text) == []


PIECES = [
    "/lgtm",
    "@pacegate add [a]",
    "@ana",
    "#1",
    "\n",
    "\r",
    " ",
    "`",
    "```",
    "|",
    "\\",
    "<b>",
    "<!--",
    "-->",
    "_",
    "*",
]
awkward = st.lists(st.sampled_from([*PIECES, "[a](b)", ">", "x", "&#64;", "\u2028"]), max_size=12).map("".join)


@given(awkward)
def test_nothing_inside_a_quote_is_a_command(text):
    assert calls("".join(f"> {line}\n" for line in text.replace("\r", "\n").split("\n"))) == []


@given(awkward)
def test_escaped_text_forms_no_command_mention_or_markup(text):
    cells = table(["a", "b"], ["---", "---"], [[plain(text), code(text)]])
    for markdown in (plain(text), f"see {code(text)} there", fenced(text), cells):
        assert calls(markdown + "\n\n/approve") == ["/approve"]
        for block in MarkdownIt("commonmark").enable("table").parse(markdown):
            assert block.type.split("_")[0] in {
                "paragraph",
                "inline",
                "fence",
                "table",
                "thead",
                "tbody",
                "tr",
                "th",
                "td",
            }
            for token in block.children or ():
                assert token.type in ("text", "code_inline")
                assert token.type == "code_inline" or not any(word in token.content for word in ("@ana", "#1"))


@given(st.lists(st.text(min_size=1, max_size=80), min_size=1, max_size=30))
def test_the_status_line_always_fits(wanted):
    status = status_of([Requirement(what) for what in wanted])
    assert status.state == "pending"
    assert len(status.description) <= 140
    assert max(status.description) <= "\uffff"


def test_a_long_status_counts_what_it_leaves_out():
    assert status_of([Requirement(f"job-{number} (queued)") for number in range(20)]).description.endswith(
        "job-6 (queued), 13 more."
    )
