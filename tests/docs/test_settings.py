"""The manual's YAML is valid, and its keys and variables are those of the code."""

import re
import shlex
from typing import get_args

import pytest

from pacegate.playground.script import Script
from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.settings.config import CONFIG_PATH, Config, read_config
from pacegate_bot.settings.jobs import JobConfig
from pacegate_bot.settings.schema import Section, load
from pacegate_bot.settings.service import from_environment, variables
from pacegate_runner.launchers.kubernetes.manifests import read_template
from tests.support.manual import PAGES, REFERENCE, spans_in
from tests.support.tools import ROOT

# Between a runner and the processes of its jobs.
INTERNAL_VARIABLES = {"PACEGATE_HARNESS_PACKAGES", "PACEGATE_PROCESS", "PACEGATE_TURNS"}


def keys_of(kind, above=()):
    """The path of every key, less the names that people choose, such as a job's."""
    if isinstance(kind, type) and issubclass(kind, Section):
        for name, field in kind.model_fields.items():
            yield (path := (*above, field.alias or name))
            yield from keys_of(field.annotation, path)
    for part in get_args(kind):
        yield from keys_of(part, above)


CONFIG_KEYS, SCRIPT_KEYS = set(keys_of(Config)), set(keys_of(Script))


def read_example(page, text, folder):
    """A fragment is completed to the kind of file that it is from."""
    first = re.search(r"^(\w+):", text, re.MULTILINE)[1]
    if first == "spec":
        (folder / "pod.yaml").write_text(text)
        read_template(folder / "pod.yaml")
    elif page.name == "rehearsals.md":
        load(Script, page.name, (text if "steps:" in text else f"{text}steps: []").encode())
    elif first in JobConfig.model_fields and first not in Config.model_fields:
        load(JobConfig, page.name, f"{text}benchmark: bench".encode())
    else:
        read_config({CONFIG_PATH: text.encode()})


def yaml_examples():
    for page in REFERENCE:
        yield from ((page, block) for block in page.blocks("yaml"))
        settings = (each for each in page.spans if re.match(rf"({'|'.join(Config.model_fields)}): ", each))
        yield from ((page, each) for each in settings if page.name != "rehearsals.md")


def test_every_yaml_example_is_valid(tmp_path):
    examples, faults = list(yaml_examples()), []
    for page, text in examples:
        try:
            read_example(page, text, tmp_path)
        except InvalidFile as error:
            faults.append((page.name, text, str(error)))
    assert len(examples) > 25
    assert faults == []


def words_of(*pages):
    return {word for page in pages for text in page.spans + page.blocks("yaml") for word in re.findall(r"\w+", text)}


def test_each_config_key_is_on_a_page_that_the_index_names_for_its_section():
    index = PAGES["config.md"]
    documented = {
        key: words_of(*(PAGES[name] for name in re.findall(r"([\w-]+\.md)", row["Meaning"]))) | {key}
        for row in index.rows
        for key in spans_in(row.get("Top-level key", ""))
    }
    assert documented.keys() == Config.model_fields.keys()
    assert sorted(".".join(path) for path in CONFIG_KEYS if path[-1] not in documented[path[0]]) == []


def test_each_key_of_a_rehearsal_is_documented():
    assert {path[-1] for path in SCRIPT_KEYS} - words_of(PAGES["rehearsals.md"]) == set()


# By page and column: the keys that it lists, and where in their file they stand.
KEY_COLUMNS = [
    *(("jobs.md", "Job key", "jobs"), ("gate.md", "Job key", "jobs"), ("gate.md", "Metric key", "jobs.metrics")),
    *(("review.md", "Key", ""), ("owners.md", "Config key", ""), ("labels.md", "Key under `labels`", "labels")),
    *(("merging.md", "Key", "merge"), ("checklist.md", "Key", ""), ("results.md", "Key", "jobs")),
]


def listed_keys(page, *headings):
    cells = (row[heading] for row in PAGES[page].rows for heading in headings if heading in row)
    return [key[0] for cell in cells for span in spans_in(cell) if (key := re.match(r"\.?\w[\w.]*", span))]


def is_among(key, paths, below=""):
    return any(
        f".{'.'.join(path)}".endswith(f".{key.lstrip('.')}") and ".".join(path).startswith(below) for path in paths
    )


@pytest.mark.parametrize(("page", "heading", "below"), KEY_COLUMNS)
def test_each_config_key_in_a_table_exists(page, heading, below):
    keys = listed_keys(page, heading)
    assert keys
    assert [key for key in keys if not is_among(key, CONFIG_KEYS, below)] == []


def test_each_rehearsal_key_in_a_table_exists():
    keys = listed_keys("rehearsals.md", "Key", "Step, with `who`", "Step, without `who`")
    assert len(keys) > 60
    values = ["request_changes"]  # listed beside its key
    assert [key for key in keys if not is_among(key, SCRIPT_KEYS) and key not in values] == []


def test_each_dotted_key_in_the_prose_exists():
    is_dotted = re.compile(rf"({'|'.join(Config.model_fields)})(\.\w+)+").match
    prows = {span for row in PAGES["prow-import.md"].rows for span in spans_in(row.get("Prow", ""))}
    found = {key[0] for page in REFERENCE for span in page.spans if span not in prows and (key := is_dotted(span))}
    assert len(found) > 20
    assert {key for key in found if tuple(key.split(".")) not in CONFIG_KEYS and not key.endswith(".py")} == set()


def test_the_variables_in_the_manual_are_those_in_the_code():
    def named_in(texts):
        return {name for text in texts for name in re.findall(r"\bPACEGATE_[A-Z_]*[A-Z]\b", text)}

    sources = (
        path.read_text() for package in ("bot", "pacegate", "runners") for path in (ROOT / package).rglob("*.py")
    )
    in_the_code = (named_in(sources) | named_in(variables())) - INTERNAL_VARIABLES
    assert named_in(page.text for page in REFERENCE) == in_the_code
    listed = {name for row in PAGES["service.md"].rows for name in spans_in(row.get("Variable", ""))}
    assert variables() - listed == set()


def test_the_examples_of_the_services_variables_are_valid(monkeypatch):
    lines = [line for page in REFERENCE for block in page.blocks("sh") for line in block.splitlines()]
    for words in (shlex.split(line) for line in lines if line.startswith("PACEGATE_")):
        if len(words) == 1:
            monkeypatch.setenv(*words[0].split("=", 1))
    settings = from_environment()
    assert (settings.mail is not None, "acme" in settings.owner_patterns) == (True, True)
