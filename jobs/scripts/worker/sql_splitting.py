"""Finds the statements of an SQL script, and the parameters in them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlparse
from sqlalchemy import TextClause, text
from sqlparse import tokens
from sqlparse.keywords import SQL_REGEX
from sqlparse.lexer import Lexer

# sqlparse reads every dialect at once. These rules come before its own.
_STANDARD = [
    # Only MySQL takes a backslash for an escape, and a # for the start of a comment.
    (r"E'(''|\\.|[^'\\])*'", tokens.String.Single),
    (r"'(''|[^'])*'", tokens.String.Single),
    (r'"(""|[^"])*"', tokens.String.Symbol),
    # An operator is read one character at a time, so that it cannot swallow a -- after it.
    (r"[#+@%^&|]|/(?!\*)", tokens.Operator),
]
# BEGIN can also name a column or start a transaction, and then no END follows.
_TRIGGER_BODY = r"\s*(--|/\*|(SELECT|INSERT|UPDATE|DELETE|REPLACE|WITH|VALUES)\b)"
_RULES = {
    "mysql": [],
    "mariadb": [],
    "sqlite": [*_STANDARD, (rf"BEGIN\b(?!{_TRIGGER_BODY})", tokens.Name)],
    "postgresql": [*_STANDARD, (r"BEGIN\b(?!\s+ATOMIC)", tokens.Name), (r"\[", tokens.Punctuation)],
}


class Statement(NamedTuple):
    verb: str
    """The statement's first word, in upper case."""
    clause: TextClause


def statements(script: str, dialect: str, variables: Mapping[str, str]) -> Iterator[Statement]:
    rules = [*_RULES.get(dialect, _STANDARD), *SQL_REGEX]
    Lexer.get_default_instance().set_SQL_REGEX(rules)  # type: ignore[no-untyped-call]
    for statement in sqlparse.split(script):
        pieces, values, verb = [], {}, ""
        for kind, piece in sqlparse.lexer.tokenize(statement):  # type: ignore[no-untyped-call]
            if not verb and kind not in tokens.Comment and piece != ";":
                verb = piece.strip().upper()
            if kind is tokens.Name.Placeholder and piece[0] == ":" and piece[1:] in variables:
                values[piece[1:]] = variables[piece[1:]]
                pieces.append(f"{piece} ")
            else:
                # SQLAlchemy would take the ":30" of a quoted ' :30' for a parameter.
                pieces.append(piece.replace(":", r"\:"))
        if verb:
            yield Statement(verb, text("".join(pieces)).bindparams(**values))
