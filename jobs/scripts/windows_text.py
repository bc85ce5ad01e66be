"""Undoes what an editor on Windows adds to a script: a byte order mark, and CRLF line ends.

This happens when a script starts, so it also covers the jobs that are stored already.
"""

import re

BYTE_ORDER_MARK = "\ufeff"

# A shell's "$(cat file)" drops the last LF and leaves its CR.
_CR_AT_LINE_END = re.compile(r"\r(?=\n|\Z)")
_TOKEN = re.compile(
    r"""
      '[^']*'? | "(?:[^"\\]|\\.)*+"? | \\[^\r]
    | (?<!\S)\#[^\r\n]*
    | <<[^\r\n]*(?P<here_document>\n)?
    | (?P<crlf>\r(?=\n|\Z))
    """,
    re.VERBOSE | re.DOTALL,
)


def as_unix_text(script: str) -> str:
    script = script.removeprefix(BYTE_ORDER_MARK)
    if "\r" in script and _has_crlf_line_ends(script):
        return _CR_AT_LINE_END.sub("", script)
    return script


def _has_crlf_line_ends(script: str) -> bool:
    """Look for CRLF outside quotes and here-documents. Inside them, it may be meant as data."""
    kinds = (token.lastgroup for token in _TOKEN.finditer(script))
    return next(filter(None, kinds), None) == "crlf"
