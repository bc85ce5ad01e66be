import json
from datetime import timedelta

import pytest
import yaml

from jobs.errors import InvalidInputError, Problem
from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.formats.yaml import tree
from jobs.messages import verbatim
from jobs.model import limits

JOB = "jobs:\n  - name: a\n    script: run\n"


@pytest.fixture(autouse=True, params=[tree._LOADER, yaml.BaseLoader], ids=["best", "python"])
def parser(request, monkeypatch):
    monkeypatch.setattr(tree, "_LOADER", request.param)


def read(text):
    return read_job_text(text, name="jobs.yaml", options=ReadOptions(timezone="UTC"))


def job_with(line):
    return read(f"{JOB}    {line}\n").job_set.jobs[0]


def errors(text):
    with pytest.raises(InvalidInputError) as raised:
        read(text)
    return raised.value.problems


def places(text):
    return [(problem.line, problem.message.code) for problem in errors(text)]


@pytest.mark.parametrize(
    "typed", ["08", "12:30", "no", "on", "True", "1.10", "0o7", "0x1F", "1e3", "2027-01-31"]
)
def test_text_stays_as_typed(typed):
    text = (
        f"jobs:\n- name: {typed}\n  script: {typed}\n  tags:\n  - {typed}\n  env:\n    ON: {typed}"
    )
    [job] = read(text).job_set.jobs
    assert (job.name, job.script, job.tags, job.env) == (typed, typed, [typed], {"ON": typed})


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("enabled: no", False),
        ("enabled: Off", False),
        ("enabled: TRUE", True),
        ("sort_order: 010", 10),
        ("timeout: 90", timedelta(seconds=90)),
        ("timeout: ~", None),
        ("description: null", None),
        ("description: !!str null", "null"),
        ("workdir: ~", "~"),
        ("env:", {}),
        ("env:\n      EMPTY:", {"EMPTY": ""}),
        ("env: {LOG: null, DIR: ~}", {"LOG": "null", "DIR": "~"}),
        ("tags:", []),
    ],
)
def test_a_value_takes_the_type_of_its_field(line, value):
    assert getattr(job_with(line), line.partition(":")[0]) == value


def test_arguments_keep_json_types():
    text = """jobs:
- name: a
  script_type: callable
  script: app:run
  args: [1, -2.5, 1e3, true, null, "1", "true", no, 08, 12:30, 2027-01-31]
  kwargs: {1: [{deep: False}]}
"""
    [job] = read(text).job_set.jobs
    assert json.dumps(job.args) == json.dumps(
        [1, -2.5, 1e3, True, None, "1", "true", "no", "08", "12:30", "2027-01-31"]
    )
    assert job.kwargs == {"1": [{"deep": False}]}


def test_defaults_are_merged_and_only_given_fields_count_as_given():
    text = """
defaults:
  cron: '@daily'
  timeout: 1h
  env: {A: 1, B: 2}
  retry: {attempts: 3}
pools: {db: 2}
jobs:
  - {name: a, script: x}
  - {name: b, script: x, every: 5m, timeout: null, env: {B: 3}, retry: {delay: 1m}, enabled: yes}
"""
    file = read(text)
    assert file.to_data() == {
        "jobs": [
            {"name": "a", "script": "x", "cron": "@daily", "timeout": "1h"}
            | {"env": {"A": "1", "B": "2"}, "retry": {"attempts": 3}},
            {"name": "b", "script": "x", "every": "5m", "timeout": None, "enabled": True}
            | {"env": {"A": "1", "B": "3"}, "retry": {"attempts": 3, "delay": "1m"}},
        ],
        "pools": {"db": {"limit": 2}},
    }
    assert ["enabled" in job.model_fields_set for job in file.job_set.jobs] == [False, True]


def test_anchors_and_merge_keys_work():
    text = """---
x-one: &one {script: one, user: ada}
x-two: &two {script: two, user: bob, pool: db}
jobs:
  - name: a
    user: eve
    <<: [*one, *two]
---
"""
    assert read(text).to_data()["jobs"] == [
        {"name": "a", "script": "one", "user": "eve", "pool": "db"}
    ]


@pytest.mark.parametrize("ascii_only", [True, False])
@pytest.mark.parametrize("indent", [None, "\t"])
def test_json_is_read_as_json(ascii_only, indent):
    data = {"jobs": [{"name": "🚀", "script": "a\x85b \u2028 \x7f\t/ \\ud83d\\ude80"}]}
    text = json.dumps({"$schema": "s.json", **data}, ensure_ascii=ascii_only, indent=indent)
    assert read("\ufeff" + text.replace("\n", "\r\n")).to_data() == data


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("cron: */5 * * * *", "yaml_needs_quotes"),
        ("cron: * * * * *", "yaml_needs_quotes"),
        ("cron: @daily", "yaml_needs_quotes"),
        ("stdin: Note: this", "yaml_needs_quotes"),
        ("stdin: [ -f a ] && b", "yaml_needs_quotes"),
        ('stdin: "$HOME/run" --all', "yaml_needs_quotes"),
        ("stdin: ! grep a b", "yaml_needs_quotes"),
        ("stdin: > /tmp/log", "yaml_needs_quotes"),
        ("stdin: !!python/name:os.getcwd x", "yaml_needs_quotes"),
        ("stdin: 'open", "unclosed_quote"),
        (r'stdin: "grep \d"', "yaml_bad_escape"),
        ("stdin: *nothing", "yaml_unknown_anchor"),
        ("stdin: a\x1b[0m", "yaml_control_character"),
        ("script: again", "yaml_repeated_key"),
        ("timeout:\xa05m", "yaml_odd_space"),
        ("timeout 5m", "yaml_syntax"),
        ("timeout: 12:30", "bad_duration"),
        ("at: 02/01/2027", "ambiguous_date"),
        ("env: {HOSTS: a,b}", "not_text"),
        ("comand: x", "misspelt_field"),
    ],
)
def test_a_trap_gets_a_message_that_names_it(line, code):
    assert places(f"{JOB}    {line}\n    user: ada\n") == [(4, code)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [(1, "not_a_job_file")]),
        ("jobs:\n- name: null\n  script:\n", [(2, "not_text"), (3, "not_text")]),
        ('{"jobs": [{"name": "a", "script": "x", "env": {"A": null}}]}', [(1, "not_text")]),
        ("- name: a\n", [(1, "not_a_job_file")]),
        ("Jobs: []\n", [(1, "not_a_job_file"), (1, "misspelt_field")]),
        ("jobs: []\ndefault: {}\n", [(2, "misspelt_field")]),
        ("jobs: []\ndefaults: [a]\n", [(2, "not_a_mapping")]),
        ("jobs:\n  a: {script: x}\n", [(1, "not_a_list")]),
        ("jobs:\n\t- name: a\n", [(2, "yaml_odd_space")]),
        ("jobs:\n\xa0\xa0- name: a\n\xa0\xa0\xa0\xa0script: b\n", [(2, "yaml_odd_space")]),
        ("jobs: []\ndefaults:\n  user:\xa0ada\n", [(3, "yaml_odd_space")]),
        ("jobs: []\n---\njobs: []\n", [(3, "yaml_second_document")]),
        (
            "jobs:\n- cron: */5 * * * *\n- cron: @daily\n",
            [(2, "yaml_needs_quotes"), (3, "yaml_needs_quotes")],
        ),
    ],
)
def test_a_file_of_the_wrong_shape(text, expected):
    assert places(text) == expected


@pytest.mark.parametrize("value", ["!%c0%80 x", r'"\U00110000"', r'"\UFFFFFFFF"'])
def test_a_broken_escape_is_an_error_of_ours(value):
    assert len(errors(f"{JOB}    stdin: {value}\n")) == 1


def test_every_error_is_listed_once_with_its_line():
    text = """defaults:
  retry:
    attempts: many
jobs:
  - name: a
    script: x
    retry: {delay: soon}
  - name: a
    env:
      A.B: [1]
pools:
  db: -1
"""
    assert [(problem.line, problem.field) for problem in errors(text)] == [
        (3, "defaults.retry.attempts"),
        (7, "jobs.0.retry.delay"),
        (8, "jobs.1.name"),
        (8, "jobs.1.script"),
        (10, "jobs.1.env.A.B"),
        (12, "pools.db.limit"),
    ]


def test_warnings_and_later_problems_have_lines():
    file = read(f"{JOB}    cron: '*/90 * * * *'\n    pool: db\n")
    assert [(each.file, each.line, each.message.code) for each in file.warnings] == [
        ("jobs.yaml", 4, "cron_long_step_use_every")
    ]
    assert str(file.locate(Problem(verbatim("No."), "jobs.0.pool"))).startswith("jobs.yaml:5: ")


def aliases(levels, width):
    return "x-0: &a0 x\n" + "".join(
        f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]\n" for n in range(1, levels)
    )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        pytest.param("jobs: " + "[" * 200_000, "too_deep", id="brackets"),
        pytest.param('{"a":' * 100_000 + "1" + "}" * 100_000, "too_deep", id="json"),
        pytest.param("- " * 100_000, "too_deep", id="dashes"),
        pytest.param(aliases(5000, 1), "too_deep", id="chain"),
        pytest.param(aliases(20, 9), "yaml_too_many_aliases", id="bomb"),
        pytest.param("jobs: &loop [*loop]", "yaml_unknown_anchor", id="loop"),
        pytest.param(
            f"x-a: &a {'x' * 100_000}\njobs: [{'*a,' * 1000}]", "file_expands_too_far", id="long"
        ),
        pytest.param(
            f"defaults: {{script: {'x' * 100_000}}}\njobs: [{'{},' * 1000}]",
            "file_expands_too_far",
            id="defaults",
        ),
    ],
)
def test_a_file_that_would_exhaust_the_process_is_refused(text, code):
    assert [problem.message.code for problem in errors(text)] == [code]


def test_arguments_may_nest_as_deep_as_through_the_api():
    def nested(depth):
        args = "[" * depth + "]" * depth
        return f"jobs: [{{name: a, script_type: celery, script: t, args: {args}}}]"

    assert read(nested(limits.NESTING)).job_set.jobs[0].args
    assert places(nested(limits.NESTING + 2)) == [(1, "too_deep")]
