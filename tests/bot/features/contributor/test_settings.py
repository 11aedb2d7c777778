import pytest

from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.config import CONFIG_PATH, INHERITED, read_config

ORGANISATION = """
cla: {status: license/cla}
dco: true
welcome: true
checklist: {title: '^X', sections: [Testing], boxes: true}
trackers: {X: 'https://example.com/{key}'}
stale: true
"""


def under_the_organisation(own):
    return read_config({INHERITED + CONFIG_PATH: ORGANISATION.encode(), CONFIG_PATH: own.encode()})


def test_false_switches_off_what_is_inherited():
    config = under_the_organisation("{cla: false, dco: no, welcome: off, checklist: false, trackers: false, stale: no}")
    assert (config.has_checklist, config.stale) == (False, None)

    checklist = under_the_organisation("checklist: {title: false, sections: false, boxes: []}").checklist
    assert (checklist.title, checklist.sections, checklist.boxes) == (None, (), None)


def test_a_text_of_its_own_replaces_the_organisations_external_service():
    assert under_the_organisation("cla: {url: 'https://example.com/cla'}").cla.agreement("acme").version == "1"


@pytest.mark.parametrize(
    ("own", "advice"),
    [
        ("stale: {after: 6m}", "as in 180d"),
        ("reminders: {after: 1M}", "as in 30d"),
        ("stale: {label: Old, exempt_labels: [old]}", "another name"),
        ("stale: {label: needs-info}", "another name"),
        ("checklist: {title: true}", "the pattern"),
        ("checklist: {sections: true}", "the headings"),
        ("cla: true", "give the 'url'"),
    ],
)
def test_invalid_settings_are_refused(own, advice):
    with pytest.raises(InvalidFile, match=advice):
        under_the_organisation(own)
