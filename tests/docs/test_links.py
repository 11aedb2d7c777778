"""The manual's links work, and reach every page."""

from tests.support.manual import PAGES


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.path.parent / file if file else page.path
    return target.exists() and (not anchor or anchor in PAGES[target.name].anchors)


def test_links_lead_to_files_and_headings_that_exist():
    links = [(page, link) for page in PAGES.values() for link in page.links if "://" not in link]
    assert len(links) > 100
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_every_page_can_be_reached_from_one_at_the_root():
    reached, waiting = set(), ["README.md", "CONTRIBUTING.md"]
    while waiting:
        reached.add(name := waiting.pop())
        waiting += {link.partition("#")[0].rpartition("/")[2] for link in PAGES[name].links} & PAGES.keys() - reached
    assert {name for name, page in PAGES.items() if "docs" in page.path.parts[-3:]} - reached == set()
