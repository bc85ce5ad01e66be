"""Which program runs a shell job, and the text that it gets."""

import subprocess
import sys

import pytest

from jobs.model.definition import JobDefinition
from jobs.scripts import shell
from jobs.scripts.registry import ScriptTypes


@pytest.fixture
def run(tmp_path):
    def run(script, **fields):
        job = JobDefinition(name="job", script=script, **fields)
        program = ScriptTypes({"bash": "bash"}).program(job)
        argv = list(program.argv)
        if program.source:
            (tmp_path / program.source.name).write_bytes(program.source.text.encode())
            argv.append(str(tmp_path / program.source.name))
        return subprocess.run(argv, capture_output=True, cwd=tmp_path).stdout.decode()

    return run


@pytest.mark.parametrize(
    "line",
    [
        "#!/bin/bash",
        "#! /bin/bash -",
        "#!/usr/bin/env bash",
        "#!/bin/bash # needs arrays",
        "\ufeff#!/bin/bash",
        "\n  #!/bin/bash",
        "#!/bin/bash\r",
        pytest.param(f"#!/bin/bash\n# {'x' * 200_000}", id="long"),
    ],
)
def test_the_interpreter_of_the_first_line_runs_the_script_as_a_file(run, line):
    assert run(f'{line}\n[[ "$BASH_SOURCE" == "$0" ]] && echo bash') == "bash\n"


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ("#!/bin/sh -e", {}),
        ("#!/bin/bash -u -e", {}),
        ("#!/usr/bin/env bash -e", {}),
        ("#!/usr/bin/env -S A='b c' bash -e", {}),
        ("#!/opt/elsewhere/bash -e", {"SHELL": "/bin/bash"}),
        ("#!/usr/bin/env -S bash -e", {"SHELL": "/bin/bash"}),
    ],
)
def test_its_options_are_obeyed(run, line, env):
    assert run(f"{line}\necho before; false; echo after", env=env) == "before\n"


def test_it_may_name_any_language(run):
    assert run(f"#!{sys.executable}\nprint(6 * 7)") == "42\n"


@pytest.mark.parametrize(
    ("line", "env", "runs", "warnings"),
    [
        ("#!/bin/sh", {}, "/bin/sh", []),
        ("#!/usr/bin/env bash", {"SHELL": "/bin/bash"}, "/bin/bash", []),
        ("#!/bin/bash", {"SHELL": "/bin/sh"}, "/bin/sh", ["shell_overrides_shebang"]),
        ("#!/usr/bin/env python3", {"SHELL": "bash"}, "bash", ["shell_overrides_shebang"]),
        ("#!bin/bash", {}, "/bin/sh", ["shebang_without_path"]),
        ("#!!! Take care", {}, "/bin/sh", ["shebang_without_path"]),
        ("true\n#!/bin/bash", {}, "/bin/sh", []),
    ],
)
def test_otherwise_the_jobs_shell_runs_it_as_a_command(run, line, env, runs, warnings):
    script = f"{line}\necho $0"
    assert run(script, env=env) == f"{runs}\n"
    job = JobDefinition(name="job", script=script, env=env)
    assert [warning.code for warning in shell.warnings(job)] == warnings


@pytest.mark.parametrize("script_type", ["shell", "bash"])
@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("echo a\r\necho b\r\n", "a\nb\n"),
        ("\ufeffecho a\r", "a\n"),
        ("# it's mixed\necho a\r\necho b\r\n", "a\nb\n"),
        ('echo "a\r\nb"\r\n', "a\nb\n"),
        ("cat <<END\r\na\r\nEND\r\n", "a\n"),
        ("echo a \\\r\nb", "a b\n"),
        # Here the CR is data.
        ('printf \'a\r\n\'; printf "\\"\r\n"', 'a\r\n"\r\n'),
        ("cat <<END\nHELO\r\nEND\n", "HELO\r\n"),
    ],
)
def test_line_ends_from_windows_are_read_as_lf(run, script_type, script, output):
    assert run(script, script_type=script_type) == output
