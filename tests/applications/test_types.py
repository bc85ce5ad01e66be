"""A type checker, and so an editor, knows the package."""

import os
import subprocess
import sys

import jobclock


def test_an_editor_knows_the_fields_and_the_functions_own_type(tmp_path):
    (tmp_path / "typed.py").write_text(
        "from jobclock import App\n"
        "app = App('shop', timeout='1h')\n"
        "@app.job(retry={'attempts': 3})\n"
        "def mail(to: str) -> int: return 1\n"
        "count: int = mail('a')\n"
        "mail.schedule(kwargs={'to': 'a'}, delay='2h').due_at.year\n"
        "mail(1)\n"
        "app.job(overlap='never')\n"
        "mail.schedule(dealy='2h')\n"
    )
    root = os.path.dirname(jobclock.__path__[0])  # noqa: PTH120
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "typed.py",
    ]
    options = {"cwd": tmp_path, "env": os.environ | {"MYPYPATH": root}, "text": True}
    lines = subprocess.run(command, capture_output=True, **options).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["7", "8", "9"]
