"""From a file's bytes to its text."""

import codecs
import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO

from pacegate_runner.formats.metric import UnreadableResult

SIZE_LIMIT = 50 * 1024 * 1024

_GZIP_MARK = b"\x1f\x8b"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_STRAY_BYTES_AS_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def text_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return text_of_stream(file)


def text_of_stream(stream: BinaryIO) -> str:
    data = stream.read(SIZE_LIMIT + 1)
    if data.startswith(_GZIP_MARK) and len(data) <= SIZE_LIMIT:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(SIZE_LIMIT + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise UnreadableResult(f"damaged gzip data ({error}). Check that the tool finished writing it") from None
    if len(data) > SIZE_LIMIT:
        raise UnreadableResult(f"larger than the limit of {SIZE_LIMIT >> 20} MB. Save summaries without raw samples")
    return _decoded(data)


def _decoded(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # Byte by byte, so that one stray byte does not spoil every µ that is proper UTF-8.
        return data.decode("utf-8-sig", errors="surrogateescape").translate(_STRAY_BYTES_AS_WINDOWS)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None
