"""Runs under a release's Python, and makes the calls to its client that arrive as lines of JSON."""

import json
import sys
from collections.abc import Iterator

from pydantic_core import to_json

from jobs import Client
from jobs.errors import JobclockError


def answer(client, method, arguments, options):
    try:
        result = getattr(client, method)(*arguments, **options)
        return {"result": list(result) if isinstance(result, Iterator) else result}
    except JobclockError as error:
        text = f"{error} {error.__cause__ or ''}"
        return {"error": {"kind": type(error).__name__, "code": error.code, "text": text}}


if __name__ == "__main__":
    client = Client(*sys.argv[1:])
    print(json.dumps([name for name in dir(Client) if not name.startswith("_")]), flush=True)
    for line in sys.stdin:
        sys.stdout.buffer.write(to_json(answer(client, *json.loads(line))) + b"\n")
        sys.stdout.flush()
