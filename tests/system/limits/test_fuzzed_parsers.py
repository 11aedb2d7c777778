"""Any text gives a clear error or a right result. Where a text is built from known parts, those must come back."""

import csv
import io
import json
import math
import re
from fnmatch import fnmatchcase

import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from pacegate_bot.commands.parser import commands_at_margin, parse_commands
from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.features.contributor.trailers import CO_AUTHORED, SIGNED_OFF, people_in
from pacegate_bot.owners import audit
from pacegate_bot.owners.codeowners import parse_codeowners
from pacegate_bot.owners.files import ALIASES, OWNERS, Role, parse_aliases, parse_owners
from pacegate_bot.rules.policy import read_policy
from pacegate_bot.settings.config import CONFIG_PATH
from pacegate_bot.settings.yaml_loader import read_document
from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.numerals import number
from pacegate_runner.formats.reading import read_stream
from pacegate_runner.protocol import Benchmark, JobResult, MetricResult, Samples
from pacegate_runner.reports.coverage import CoverageReports
from pacegate_runner.reports.tests import TestReports
from pacegate_runner.verdict.samples_csv import read_samples, write_samples
from tests.runners.formats.result_samples import CASES
from tests.support.tools import ROOT
from tests.system.limits.fuzzing import altered, fuzz, spliced, texts_of

MARKDOWN = texts_of(
    *("/lgtm", "/test ", "/label ", "@pacegate ", "add [", "help", "!build", "```", "~~~", "> ", "- ", "\n\n", "&#10;"),
    *("<b>", "<pre>", "</pre>", "<!--", "-->", "<div>", "<http://a>"),
    *'x`#=[]()<>:!&"\\ \t\n\r\0\xa0\x0b\x85\u2028\ufffc',
    most=25,
)
# Each hides what stands in place of the `%s`, and leaves what follows it visible.
HIDING = "```\n%s\n```", "> %s", "<!--\n%s\n-->", "    %s", "`%s`", "<pre>\n%s\n</pre>", "- a\n\n  ~~~\n  %s\n  ~~~"
CALLS = "/lgtm", "/hold for now", "/label a_b *c*", "!build", "@pacegate add [a, b]", "@pacegate help"


@fuzz(60)
@given(MARKDOWN)
def test_no_markdown_undoes_the_command_before_it(text):
    found = list(parse_commands(f"/approve\n\n{text}", {"pacegate"}))
    assert str(found[0]) == "/approve"
    for call in (*found, *commands_at_margin(text)):
        assert call.name.split()[0] in text.lower() or call == found[0]
        assert all("\n" not in (command.argument_in(call) or "") for command in COMMANDS)


@fuzz(30)
@given(
    st.lists(st.tuples(st.sampled_from(CALLS), st.none() | st.sampled_from(HIDING))), st.sampled_from(["\n", "\r\n"])
)
def test_just_the_commands_that_are_not_set_apart_count(blocks, line_end):
    text = "\n\nWords.\n\n".join((hiding or "%s") % call for call, hiding in blocks).replace("\n", line_end)
    assert list(map(str, parse_commands(text, {"pacegate"}))) == [call for call, hiding in blocks if not hiding]


NAMES = st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="<>"), min_size=1, max_size=8)
NOISE = texts_of("Signed-off-by", "Co-authored-by :", " ", "<", ">", "@", "\0", "\r", "\u2028", "\n.", "x:", most=6)


@fuzz(30)
@given(st.lists(st.tuples(NOISE, st.sampled_from([SIGNED_OFF, CO_AUTHORED]), st.booleans(), NAMES), max_size=5))
def test_trailers_are_found_among_any_other_lines(lines):
    message = "".join(
        f".{noise}\n{key.upper() if is_loud else key}:  {name} Z <A@b.c> \r\n" for noise, key, is_loud, name in lines
    )
    for wanted in (SIGNED_OFF, CO_AUTHORED):
        assert people_in(message, wanted) == [(f"{name} Z", "a@b.c") for _, key, _, name in lines if key == wanted]


YAML = texts_of(
    *"[]{}:-,&*!|>'\"%@#?~ \n\t\r\0a0é\\",
    *("<<: ", "*a", "&a ", "\n---\n", "\u2028", "\x85", "\ufeff", "\\ud800", "!!binary ", " #1"),
    most=4,
)
POLICY_FILES = {
    CONFIG_PATH: (ROOT / "config/pacegate.yaml").read_text(),
    OWNERS: (ROOT / "config/OWNERS.example").read_text(),
    ALIASES: "aliases:\n  kernel-team: &a [ana, '@Bo', org/team]\n  others: *a\n",
    "CODEOWNERS": "# Who owns what\n* @ana\n/src/**/*.cu @org/team a@b.c # kernels\ndocs/a\\ b/\n",
}
WHOLE_CONFIG = yaml.safe_load(POLICY_FILES[CONFIG_PATH]) | {
    "merge": {"branches": ["main"], "title": "{title}", "method_labels": {"a": "squash"}, "block_labels": ["b"]},
    "labels": {"size": {"s": 5}, "paths": {"a": ["b/"]}, "required": {"c": "^d"}, "restricted": {"e": ["ana"]}},
    "stale": {"after": "60d", "close_after": "7d"},
    "trackers": {"AB": "https://example.org/{key}"},
}


def assert_read_or_explained(path, text):
    files = {OWNERS: b"approvers: [kernel-team]"} if path == ALIASES else {}
    policy = read_policy(files | {path: text.encode(errors="surrogatepass")})
    for problem in (*policy.config_problems, *audit.errors(policy.owners), *audit.warnings(policy.owners)):
        assert 1 <= problem.line <= len(text.splitlines()) + 1
        assert str(problem).encode()
        assert not re.search("Input should|object has no|not supported between|Traceback", problem.message)
    assert sum(map(len, policy.owners.lineages(["a.py", "src/b/c.cu"]).values())) == 2
    for name, job in policy.config.all_jobs.items():
        assert job.spec(name).model_dump_json()


@fuzz(80)
@given(st.data(), st.sampled_from(list(POLICY_FILES)))
def test_a_damaged_policy_file_is_read_or_explained(data, path):
    assert_read_or_explained(path, data.draw(spliced(POLICY_FILES[path], YAML)))


@fuzz(40)
@given(altered(WHOLE_CONFIG), altered(yaml.safe_load(POLICY_FILES[OWNERS])))
def test_a_value_of_the_wrong_kind_is_read_or_explained(config, owners):
    assert_read_or_explained(CONFIG_PATH, json.dumps(config, indent=1, ensure_ascii=False))
    assert_read_or_explained(OWNERS, json.dumps(owners, indent=1, ensure_ascii=False))


def test_the_samples_are_valid_before_they_are_damaged():
    policy = read_policy({path: text.encode() for path, text in POLICY_FILES.items()})
    assert (policy.config_problems, policy.owners.broken) == ((), {})
    assert read_policy({CONFIG_PATH: json.dumps(WHOLE_CONFIG).encode()}).config_problems == ()


TEXTS = texts_of(*"a@#:,-'\"é😀 \n", "null", "~", "007", most=5)
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@fuzz(30)
@given(VALUES, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_yaml_reads_back_as_it_was_written(value, in_brackets, encoding):
    text = yaml.safe_dump(value, default_flow_style=in_brackets, allow_unicode=True)
    document = read_document("a", text.encode(encoding))
    assert (document.data, document.cut_values) == (value, [])


LOGINS = st.lists(st.sampled_from(["ana", "no", "007", "1e3", "true", "a-b", "x[bot]", "org/a.b"]), unique=True)


@fuzz(30)
@given(LOGINS, st.sampled_from([str, str.upper, "@{}".format]), st.sampled_from(["\n", "\r\n", " # a: [b]\n\n"]))
def test_owners_and_aliases_come_back_however_they_are_spelt(logins, spelt, line_end):
    listed = "".join(f"  - {spelt(login)}{line_end}" for login in logins)
    assert list(parse_owners(OWNERS, f"approvers:\n{listed}".encode()).entries[0].names[Role.APPROVERS]) == logins
    assert list(parse_aliases(ALIASES, f"aliases:\n  leads:\n{listed}".encode())[0]["leads"]) == logins


def leads_to(parts, names):
    """Whether the pattern's parts match just these folders and file, by trying every way."""
    if not parts or not names:
        return not parts and not names
    if parts[0] == "**":
        return len(parts) == 1 or any(leads_to(parts[1:], names[skip:]) for skip in range(len(names)))
    return fnmatchcase(names[0], parts[0]) and leads_to(parts[1:], names[1:])


@fuzz(80)
@given(
    st.lists(st.sampled_from(["a", "b.c", "*", "**", "a*", "*.c", "?"]), min_size=1, max_size=4),
    st.sampled_from(["", "/"]),
    st.sampled_from(["", "/"]),
    st.lists(st.sampled_from(["a", "ab", "b.c", "bxc"]), min_size=1, max_size=5),
)
def test_a_codeowners_pattern_matches_as_documented(parts, start, end, names):
    pattern = start + "/".join(parts) + end
    anchored = parts if start or len(parts) > 1 else ["**", *parts]
    depths = [len(names)] if pattern.endswith("/*") else range(1, len(names) + (not end))
    expected = any(leads_to(anchored, names[:depth]) for depth in depths)
    assert bool(parse_codeowners("CODEOWNERS", f"{pattern} @ana".encode()).entry_for("/".join(names))) == expected


DAMAGE = texts_of(
    *'{}[]<>/:,"=& \n\r\t\0-0é', "nan", "1e999", "9" * 400, "1,234", "\\ud800", "null", "\u0131nf", most=3
)
RECORD = re.compile(r"^[\[{]\n.*|\{\".*?\}$", re.DOTALL | re.MULTILINE)


def assert_sound_or_refused(content):
    try:
        reading = read_stream(io.BytesIO(content), "result", Hints(default_better="lower"))
    except UnreadableResult:
        return
    metrics = [MetricResult(name=m.name, unit=m.unit, better=m.better, head=m.value) for m in reading.metrics]
    assert JobResult(metrics=metrics, notes=[*reading.failed, *reading.failed.values()]).model_dump_json()
    assert all(each.name and each.name not in reading.failed for each in metrics)


@fuzz(120)
@given(st.data(), st.sampled_from(list(CASES)))
def test_a_damaged_result_is_read_or_refused(data, name):
    fillers = DAMAGE.map(str.encode) | st.binary(max_size=3)
    assert_sound_or_refused(data.draw(spliced(CASES[name].text.encode(), fillers)))


@fuzz(80)
@given(st.data(), st.sampled_from([name for name, case in CASES.items() if RECORD.search(case.text)]))
def test_a_result_with_a_field_of_the_wrong_kind_is_read_or_refused(data, name):
    text = CASES[name].text
    record = data.draw(st.sampled_from([each for each in RECORD.findall(text) if not each.startswith('{"name": {')]))
    assert_sound_or_refused(text.replace(record, json.dumps(data.draw(altered(json.loads(record))))).encode())


COBERTURA = (
    '<coverage><sources><source>src</source></sources><class filename="a.py"><lines>'
    '<line number="1" hits="1"/><line number="2" hits="0"/></lines></class></coverage>'
)


@fuzz(40)
@given(st.one_of(spliced(text, DAMAGE) for text in (CASES["junit"].text, CASES["lcov"].text, COBERTURA)))
def test_a_damaged_report_is_read_or_refused(tmp_path_factory, text):
    (report := tmp_path_factory.getbasetemp() / "report").write_text(text)
    tests, coverage = TestReports(), CoverageReports(report.parent, report.parent, ".", {"a.py": [range(1, 3)]})
    for reports in (tests, coverage):
        try:
            reports.read(report)
        except UnreadableResult:
            continue
    result = JobResult(tests=tests.summary, coverage=coverage.summary)
    assert JobResult.model_validate_json(result.model_dump_json()) == result
    assert result.coverage is None or 0 <= result.coverage.total.share <= 1


@fuzz(40)
@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]), st.sampled_from([1, 2, 4]))
def test_a_number_with_separators_keeps_its_value(value, marks, decimals):
    written = f"{value:,.{decimals}f}".translate(str.maketrans(",.", marks))
    assert number(written, "here") == float(f"{value:.{decimals}f}")


PAIRS = st.lists(st.tuples(st.floats(-1e99, 1e99), st.floats(-1e99, 1e99)), min_size=1, max_size=4)
SAMPLES = "metric,better,pair,turn,side,value\n" + "".join(
    f"a,higher,{pair},{turn},{side},{turn + 1}\n" for pair in (0, 1) for turn in (0, 1) for side in ("base", "head")
)


@fuzz(30)
@given(texts_of(*'a,;"é\n', most=4), PAIRS, st.sampled_from(",;\t"))
def test_saved_samples_read_back_with_any_separator(name, pairs, separator):
    samples = Samples(base=[base for base, _ in pairs], head=[head for _, head in pairs])
    metric = MetricResult(name=f"m{name}m", unit="", better="lower", head=0, samples=samples)
    written = write_samples(JobResult(metrics=[metric]), Benchmark(command="x"))
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(csv.reader(io.StringIO(written)))
    assert {name: each.samples for name, each in read_samples("a", text.getvalue()).items()} == {metric.name: samples}


@fuzz(40)
@given(spliced(SAMPLES, DAMAGE))
@example(SAMPLES.replace("base,1", "base,\u0131nf"))
def test_damaged_samples_are_read_or_refused(text):
    try:
        read = [metric.samples for metric in read_samples("a", text).values()]
    except UnreadableResult:
        return
    assert all(math.isfinite(base + head) for each in read for base, head in zip(each.base, each.head, strict=True))
