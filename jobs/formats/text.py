"""Turns the bytes of a file, as any editor saves it, into the text that a format's reader gets."""

import re

from jobs.errors import InvalidInputError, Problem
from jobs.formats.named_files import NOT_UTF8
from jobs.formats.sizes import check_file_size

# NULs are what UTF-16 looks like when it has no byte-order mark.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def decoded(data: bytes) -> str:
    check_file_size(len(data))
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise _not_utf8(after=normal_text(data[: error.start].decode())) from None


def normal_text(text: str) -> str:
    check_file_size(len(text))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if found := _NOT_TEXT.search(text):
        raise _not_utf8(after=text[: found.start()])
    return text


def _not_utf8(*, after: str) -> InvalidInputError:
    return InvalidInputError([Problem(NOT_UTF8, line=after.count("\n") + 1)])
