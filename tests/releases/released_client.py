"""A release's `jobs.Client`. It needs its own process, since its package has the name of ours."""

import json
import subprocess
from functools import partial
from pathlib import Path

from tests.support.served import TOKEN


class RefusedError(Exception):
    """The released client raised one of `jobs.errors`, whose class is named by `kind`."""

    def __init__(self, kind, code, text):
        super().__init__(f"{kind} {code}: {text}")
        self.kind, self.code = kind, code


class ReleasedClient:
    """It has the client's methods. They return dictionaries for models, and lists for iterators."""

    def __init__(self, release, service, token=TOKEN):
        program = Path(__file__).with_name("client_process.py")
        self._process = subprocess.Popen(
            [release.python, "-I", program, service.url, token],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self.never_answered = set(json.loads(self._process.stdout.readline()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def __getattr__(self, method):
        return partial(self._call, method)

    def _call(self, method, /, *arguments, **options):
        print(json.dumps([method, arguments, options]), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, f"The released client crashed in {method}(). Its traceback is in stderr."
        answer = json.loads(line)
        if "error" in answer:
            raise RefusedError(**answer["error"])
        self.never_answered.discard(method)
        return answer["result"]
