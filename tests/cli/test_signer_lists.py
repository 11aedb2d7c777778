from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate.signer_lists import SignerList, as_csv
from pacegate_bot.model.cla import Signer
from pacegate_bot.model.problems import InvalidFile
from pacegate_runner.formats.files import text_of_file
from tests.support.scene import configured
from tests.support.tools import pacegate

URL = "https://example.com/cla"
DEFAULTS = {"version": "1", "source": "s.csv", "url": URL}
ZOE = Signer("1", 1234567, "zoe", "zoe@example.com", "Zoë O’Hara, PhD", datetime(2024, 3, 31, tzinfo=UTC), "s.csv")  # noqa: RUF001


def read(text, **options):
    return [signer for _, signer in SignerList("s.csv", text, DEFAULTS, **options).signed]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('login,account_id,email,name,signed_at\nzoe,1234567,zoe@example.com,"{}",2024-03-31', "utf-8"),
        (
            "GitHub username,User ID,E-mail,Full Name,Date\r\n"
            '@Zoe,"1,234,567",Zoe@Example.com,"{}",3/31/2024\r\n,,,,\r\n',
            "utf-8-sig",
        ),
        (
            "sep=;\r\nLogin;UserId;Mail;Name;Signed;;\r\nzoe ;1234567,0;mailto:zoe@example.com;{};31.03.24 00:00;;",
            "cp1252",
        ),
        (
            "Signers\r\rhandle\taccount id\temail\tname\tdate\r"
            "https://github.com/zoe\t'1234567\tZ <zoe@example.com>\t{}\t31 Mar 2024",
            "utf-16",
        ),
        (
            "user_name, userId, email, name, signed_at, revoked_at\n"
            'zoe, 1234567.0, zoe@example.com, "{}", 2024/03/31 2:00:00 AM GMT+2,\nex,1,,,,2024-04-01',
            "utf-8",
        ),
    ],
)
def test_what_spreadsheets_save_is_read(tmp_path, text, encoding):
    (tmp_path / "s.csv").write_bytes(text.format(ZOE.name).encode(encoding))

    assert read(text_of_file(tmp_path / "s.csv")) == [ZOE]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "s.csv:1: expected a row of headings"),
        ("zoe\nana", "s.csv:1: expected a row of headings"),
        ("PK\3\4", "save the sheet as CSV"),
        ("login,username\na,b", "two columns would be read as 'login'"),
        ("account_id\n1.23E+08", "s.csv:2: the spreadsheet has rounded"),
        ("GitHub ID\nzoe", "name the column 'login'"),
        ('login,name\na,"x\ny"\nZoe Lee,', "s.csv:4: expected one GitHub login"),
        ('login,name\na,"x\nb,y', "s.csv:2: a quotation mark"),
        ("login,name\na,Lee, Zoe", "s.csv:2: more cells than headings"),
        ("login,name\n,Zoe", "would cover nobody"),
        ("email\na@x.com b@x.com", "expected one mail address"),
        ("login,date\na,03/04/2024", "--day-first or --month-first"),
        ("login,date\na,March", "expected a date"),
        ("login,date\na,03.04.2024", "--day-first or --month-first"),
        ("login,date\na,2024-03-31 10:00 IST", "replace it by an offset"),
        ("login,date\na,45382", "expected a date"),
        ("login,date\na,45382.5", "expected a date"),
    ],
)
def test_an_error_names_its_line(text, problem):
    with pytest.raises(InvalidFile) as refusal:
        read(text)

    assert problem in str(refusal.value.problems[0])


@pytest.mark.parametrize("text", ["login;Team, if any\nzoe;a, b", '"Team; if any",login\n"a; b",zoe', '"login"\n"zoe"'])
def test_a_heading_may_contain_another_delimiter(text):
    assert [each.login for each in read(text)] == ["zoe"]


def test_a_named_time_zone_is_applied():
    assert read("login,date\na,2024/03/30 5:00:00 PM PDT")[0].signed_at == ZOE.signed_at


def test_other_rows_or_a_flag_decide_the_date_order():
    assert read("login,date\na,03/04/2024\nb,13/04/2024")[0].signed_at.month == 4
    assert read("login,date\na,03/04/2024", day_first=False)[0].signed_at.month == 3


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cf"], exclude_characters="\0")).map(str.strip),
    st.sampled_from("=+-@'x"),
)
def test_an_export_has_no_formula_and_reads_back_the_same(name, first):
    signer = Signer("1.0", 7, "zoe", name=first + name, signed_at=ZOE.signed_at, source="s.csv")
    text = as_csv([(URL, signer)])

    assert read(text) == [signer]
    assert text.partition("zoe,7,,")[2].lstrip('"')[0] in "'x"


@given(st.text(alphabet="login,;\t\"'\r\n=date1/ "))
def test_any_text_is_read_or_refused(text):
    try:
        assert all(each.login for each in read(f"login,date\n{text}"))
    except InvalidFile as error:
        assert error.problems[0].line >= 1  # noqa: PT017


@pytest.mark.long
def test_the_commands_turn_a_pull_request_green_and_move_signers_between_owners(make_scene, tmp_path):
    scene = make_scene(configured(cla={"url": URL}))
    scene.open()
    environment = {"DATABASE_URL": scene.harness.settings.database}
    (tmp_path / "bad.csv").write_text("login\nzed\ntwo words")
    (tmp_path / "good.csv").write_text("login,company\nzed,Acme\nZed,Acme")

    def run(*arguments):
        return pacegate("cla", *arguments, cwd=tmp_path, **environment)

    refused = run("import", "bad.csv", "--owner", "Playground", "--url", URL)
    assert (refused.returncode, scene.store.signers.of("playground")) == (1, [])
    assert refused.stderr.startswith("bad.csv:3: expected one GitHub login")
    assert run("import", "good.csv", "--owner", "Playground", "--url", URL).stdout.splitlines() == [
        f"Version 1 of {URL}: 1 new, 1 already on record.",
        "Columns that were not read: 'company'.",
    ]
    scene.wait(minutes=5)
    assert scene.check("pacegate/cla").conclusion == "success"

    (tmp_path / "all.csv").write_text(run("export", "--owner", "playground").stdout)
    run("import", "all.csv", "--owner", "renamed")
    assert scene.store.signers.of("renamed") == scene.store.signers.of("playground")
