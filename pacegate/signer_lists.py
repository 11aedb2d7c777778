"""Reads and writes lists of CLA signers as CSV, including other services' exports and files saved by spreadsheets."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from dateutil import parser as dates

from pacegate_bot.features.contributor.trailers import named
from pacegate_bot.model.cla import Signer
from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.cla_dco import checked_version
from pacegate_bot.settings.values import web_page

COLUMNS = ("login", "account_id", "email", "name", "signed_at", "version", "url", "source")

# The accepted headings of each column, in lower case and with only their letters.
_SYNONYMS = {
    "login": "login username user handle github githublogin githubusername githubuser githubhandle githubaccount",
    "account_id": "accountid userid githubuserid githubid",
    "email": "email emailaddress mail",
    "name": "name fullname",
    "signed_at": "signedat signedon signed date datesigned signeddate timestamp createdat",
    "version": "version claversion",
    "url": "url",
    "source": "source",
    "revoked_at": "revokedat revoked",
}
_COLUMN_OF = {word: column for column, words in _SYNONYMS.items() for word in words.split()}
_IDENTIFYING = {"login", "account_id", "email"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # RFC 5322's
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
_EMPTY_VALUES = ("", "-", "n/a", "null", "none", "no", "false")
_PROBLEM_LIMIT = 50

Row = Mapping[str, str]


def as_csv(signed: Iterable[tuple[str, Signer]]) -> str:
    """Format (agreement URL, signer) pairs as CSV, escaping cells that a spreadsheet would take for formulas."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for url, each in signed:
        at = each.signed_at.isoformat(timespec="seconds") if each.signed_at else ""
        cells = each.login, str(each.account_id or ""), each.address, each.name, at, each.version, url, each.source
        writer.writerow(f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell for cell in cells)
    return out.getvalue()


class SignerList:
    """A parsed CSV of signers. `defaults` fill missing cells. Raises InvalidFile with the problems of all rows."""

    def __init__(self, path: str, text: str, defaults: Row, *, day_first: bool | None = None) -> None:
        self._path = path
        self.unread_columns: list[str] = []
        rows = dict(self._rows(text))
        self._day_first = _is_day_first(rows.values()) if day_first is None else day_first
        valid = {line: row for line, row in rows.items() if row.get("revoked_at", "").lower() in _EMPTY_VALUES}
        self.revoked = len(rows) - len(valid)
        self.signed: list[tuple[str, Signer]] = []
        problems = []
        for line, row in valid.items():
            try:
                self.signed.append(self._signer({**defaults, **row}))
            except ValueError as error:
                problems.append(Problem(path, line, str(error)))
        if problems:
            raise InvalidFile(problems[:_PROBLEM_LIMIT])

    def _error(self, line: int, message: str) -> InvalidFile:
        return InvalidFile([Problem(self._path, line, message)])

    def _rows(self, text: str) -> Iterator[tuple[int, Row]]:
        if text.startswith(("PK\3\4", "\xd0\xcf")) or "\0" in text:
            raise self._error(1, "this is not a text file; save the sheet as CSV")
        lines = io.StringIO(text, newline="").readlines()
        start, delimiter, columns = self._header(lines)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        line = start + 2
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(columns) :]):
                    raise self._error(line, f"more cells than headings; quote any text that has a {delimiter!r}")
                row = {column: text for column, cell in zip(columns, cells, strict=False) if (text := _cell_text(cell))}
                if row and [_column_of(cell) for cell in cells] != columns:  # concatenated files repeat the header
                    yield line, row
                line = start + 2 + reader.line_num
        except csv.Error as error:
            raise self._error(line, f"a quotation mark is out of place or never closed ({error})") from None

    def _header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """Find the header, which may follow a title or Excel's `sep=` line.

        Returns its index, delimiter and columns.
        """
        for index, line in enumerate(lines[:10]):
            delimiter = _delimiter(line[:10_000])
            headings = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            columns = list(map(_column_of, headings))
            if _IDENTIFYING.isdisjoint(columns):
                continue
            if twice := next((each for each in columns if each and columns.count(each) > 1), None):
                raise self._error(index + 1, f"two columns would be read as '{twice}'; rename one")
            self.unread_columns = [cell.strip() for cell in headings if cell.strip() and not _column_of(cell)]
            return index, delimiter, columns
        raise self._error(1, "expected a row of headings, with at least one of: login, account_id, email")

    def _signer(self, row: Row) -> tuple[str, Signer]:
        login, account_id, address = (row.get(each, "") for each in ("login", "account_id", "email"))
        signer = Signer(
            version=checked_version(row["version"]),
            account_id=None if account_id.lower() in _EMPTY_VALUES else _account_id(account_id),
            login="" if login.lower() in ("", "-", "n/a") else _login(login),
            address="" if address.lower() in _EMPTY_VALUES else _address(address),
            name=row.get("name", ""),
            signed_at=_parse_date(row["signed_at"], self._day_first) if "signed_at" in row else None,
            source=row["source"],
        )
        if not (signer.account_id or signer.login or signer.address):
            raise ValueError("this row has no login, account id or email, so it would cover nobody")
        if "url" not in row:
            raise ValueError("say which agreement was signed, with --url or in a column 'url'")
        return web_page(row["url"]), signer


def _delimiter(header: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]  # the comma comes last, since a heading may contain one
    try:
        return sniffer.sniff(header, "".join(sniffer.preferred)).delimiter
    except csv.Error:  # a single column
        return ","


def _column_of(heading: str) -> str:
    return _COLUMN_OF.get(re.sub(r"[^a-z]", "", heading.lower()), "")


def _cell_text(cell: str) -> str:
    """Strip a cell of white space, and of the `'` or `="…"` that marks it as text for a spreadsheet."""
    text = cell.replace("\u200b", "").replace("\ufeff", "").strip()
    return match[1] if (match := re.fullmatch(r'="(.*)"', text)) else text.removeprefix("'")


def _login(text: str) -> str:
    match = re.fullmatch(r"(?:@|(?:https?://)?(?:www\.)?github\.com/)?([\w-]{1,39}(?:\[bot\])?)/?", text, re.ASCII)
    if not match:
        raise ValueError(f"expected one GitHub login, found {text[:60]!r}")
    return match[1].lower()


def _account_id(text: str) -> int:
    if re.fullmatch(r"[\d.,]+e\+?\d+", text, re.IGNORECASE):
        raise ValueError(f"the spreadsheet has rounded the account id to {text}; format that column as text")
    if not (match := re.fullmatch(r"([1-9]\d{0,14}|[1-9]\d{0,2}(?:[,. \xa0\u202f]\d{3}){1,4})(?:[.,]00?)?", text)):
        raise ValueError(f"expected an account's number, found {text[:60]!r}; for logins, name the column 'login'")
    return int(re.sub(r"\D", "", match[1]))


def _address(text: str) -> str:
    address = named(text.removeprefix("mailto:")).address
    if text.count("@") > 1 or not re.fullmatch(r"[^\s@,;]+@[\w.-]+", address):
        raise ValueError(f"expected one mail address, found {text[:60]!r}")
    return address


def _is_day_first(rows: Iterable[Row]) -> bool | None:
    """Infer the date order from rows with a day above 12. None if there are none, or they disagree."""
    found = [match for row in rows if (match := _DAY_AND_MONTH.match(row.get("signed_at", "")))]
    orders = {int(each[1]) > 12 for each in found if max(int(each[1]), int(each[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def _parse_date(text: str, day_first: bool | None) -> datetime:
    """Parse a date and optional time, in UTC unless it has a zone."""
    short = _DAY_AND_MONTH.match(text)
    if short and day_first is None and int(short[1]) != int(short[3]):
        raise ValueError(f"it is unclear which part of {text[:40]!r} is the day; add --day-first or --month-first")
    plain = re.sub(r"GMT(?=[+-])", "", text)  # which dateutil would read with the opposite sign
    try:
        with warnings.catch_warnings(action="error", category=dates.UnknownTimezoneWarning):
            defaults = (datetime(year, year - 2000, year - 2000, tzinfo=UTC) for year in (2001, 2003))
            one, other = (
                dates.parse(plain, default=each, dayfirst=bool(short and day_first), tzinfos=_ZONES)
                for each in defaults
            )
        if one == other:  # the two defaults give different results if the year, month or day is missing
            return one.astimezone(UTC)
    except dates.UnknownTimezoneWarning:
        raise ValueError(f"the time zone of {text[:60]!r} is unknown; replace it by an offset such as +01:00") from None
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"expected a date such as 2024-03-31, found {text[:60]!r}")
