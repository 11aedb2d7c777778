"""Finds and parses JSON and XML documents, alone in a file or among the lines of a log."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from pacegate_runner.formats.logs import end_of_line
from pacegate_runner.formats.metric import UnreadableResult

_JSON_ON_A_LINE = re.compile(r'^[ \t]*+(?=\{\s*+"|\[\s*+\{)', re.MULTILINE)
_JSON_START = re.compile(r'\s*+(?:\{\s*+(?:["}]|\Z)|\[\s*+(?:[{\]]|\Z))')
_XML_START = re.compile(r"\s*+<(?:\?xml|!DOCTYPE|!--|[A-Za-z][\w.-]*+(?:\s++[\w:.-]++=|/?>\s*+(?:<|\Z)))")
_DECODER = json.JSONDecoder()
_REWRITE = "Check that the tool finished writing it and that nothing else wrote to it"


def looks_like_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def looks_like_xml(text: str) -> bool:
    return _XML_START.match(text) is not None


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: damaged JSON ({error.msg.removesuffix(' at')})"
    except (RecursionError, ValueError):
        cause = "damaged JSON (nested too deeply, or a number of thousands of digits)"
    raise UnreadableResult(f"{cause}. {_REWRITE}")


def parse_xml(text: str) -> Element:
    try:
        root: Element = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise UnreadableResult("the XML declares entities, which are never expanded. Remove its DOCTYPE") from None
    except (ParseError, ValueError) as error:
        raise UnreadableResult(f"damaged XML ({error}). {_REWRITE}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # a namespace changes nothing that is read here
    return root


def json_in(log: str) -> Iterator[Any]:
    """Yield each complete JSON document that starts a line."""
    position = 0
    while opening := _JSON_ON_A_LINE.search(log, position):
        document, reached = _decode_at(log, opening.end())
        if document is not None:
            yield document
        position = max(reached, opening.end() + 1)


def _decode_at(log: str, start: int) -> tuple[Any, int]:
    """Return the document at `start`, or None, and the position that the decoder reached.

    A JSONDecodeError counts every line before it, so failed attempts on the whole log would take quadratic time. This
    decodes a window of whole lines instead, and doubles it while the document runs past its end.
    """
    end = end_of_line(log, start)
    while True:
        try:
            document, length = _DECODER.raw_decode(log[start:end])
        except json.JSONDecodeError as error:
            if start + error.pos < end or end == len(log):
                return None, start + error.pos
            end = end_of_line(log, end + (end - start))
        except (RecursionError, ValueError):
            return None, end
        else:
            return document, start + length


def xml_in(log: str, roots: Iterable[str]) -> Iterator[Element]:
    """Yield each complete XML document with one of these roots. Stop at the first incomplete one."""
    any_root, position = re.compile(rf"<({'|'.join(roots)})[\s>]"), 0
    while opening := any_root.search(log, position):
        closing = f"</{opening[1]}>"
        for end in (log.find(closing, opening.end()), log.rfind(closing)):  # the root's tag may recur inside it
            with suppress(UnreadableResult):
                position = end + len(closing)
                root = parse_xml(log[opening.start() : position])
                break
        else:
            return
        yield root


def require_whole_lines(text: str) -> None:
    """Reject JSON Lines with a truncated record, which would otherwise be skipped as an ordinary log line."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if all(line.startswith('{"') for _, line in lines):
        for number, line in lines:
            if not line.rstrip().endswith("}"):
                raise UnreadableResult(f"line {number}: damaged JSON (the record is cut off). {_REWRITE}")
