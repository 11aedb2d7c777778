import re

import pytest

from bot.messages.help import command_table
from bot.rules.table import COMMANDS
from tests.support.tools import ROOT


def test_the_command_reference_is_the_command_table():
    assert command_table(COMMANDS) in (ROOT / "docs/review.md").read_text()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_between_files_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
