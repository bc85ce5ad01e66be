"""Whatever the text, a reader gives a result or our own error.

For a long, unseeded search: FUZZ_EXAMPLES=50000 pytest --timeout 0 tests/formats/test_fuzz.py
"""

import os
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.errors import InvalidInputError
from jobs.formats.crontab.writer import write_crontab
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.formats.yaml.writer import write_yaml
from jobs.model.job_set import JobEntry
from jobs.model.preview import PreviewRequest
from jobs.model.validation import validated
from jobs.rules.preview import preview
from tests.support.cases import CASES

NOW = datetime(2027, 3, 1, tzinfo=UTC)
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
fuzz = settings(max_examples=EXAMPLES or 200, derandomize=not EXAMPLES, deadline=None)

CRONTABS = [path.read_text() for path in sorted(CASES.glob("crontabs/*.crontab"))]
JOB_FILES = [
    """x-base: &base {user: ada, env: {A: 1}}
defaults:
  retry: {attempts: 2}
pools: {db: 2}
jobs:
  - <<: *base
    name: a
    cron: ['*/5 * * * *', "@daily"]
    script: |
      make
  - {name: b, script_type: celery, script: t, args: [1.5, {a: null}], at: 2027-01-31 09:30}
""",
    '{"jobs": [{"name": "\\ud83d\\ude80", "script": "x", "every": 90, "tags": ["a"]}]}',
]
PIECES = [
    *"\n\r\t %\\#=\"'*/,-:@&!|>[]{}?~.\0\x85\u2028\ufeff\ud800٣²",
    *("<<: ", "*base", "&base ", "---\n", "- ", "null", "1e999", "9" * 5000, "\\ud800", "%YAML "),
    *("\\U00110000", "!%ff ", "CRON_TZ=", "HOME="),
]
VALUES = [
    *("", "~", "0", "-1", "1e999", "nan", "no", "[]", "{}", "[[a]]", "{a: {b}}", "'@reboot'", "5m"),
    *("3660d", "1970-01-01", "2999-12-31T23:59:59-23:59", "Pacific/Apia", "each", "callable"),
]

numbers = st.integers(0, 7) | st.integers(0, 61)
terms = st.sampled_from(
    ["*", "?", "H", "L", "LW", "mon", "FEB", "5L", "1#5", "H(3-1)"]
) | st.builds(
    str.format, st.sampled_from(["{}", "{}-{}", "*/{}", "{}/{}", "H/{}"]), numbers, numbers
)
cron_fields = st.just("*") | st.lists(terms, min_size=1, max_size=2).map(",".join)
expressions = st.lists(cron_fields, min_size=5, max_size=6).map(" ".join)


@st.composite
def damaged(draw, originals):
    text = draw(originals)
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        piece = draw(st.sampled_from(PIECES) | st.text(max_size=3))
        text = text[:start] + piece + text[start + draw(st.integers(0, 5)) :]
    return text


def read(text, format):
    options = ReadOptions(format=format, timezone="Europe/Berlin", now=NOW)
    return read_job_text(text, name="stdin", options=options)


def check(text, format):
    try:
        file = read(text, format)
    except InvalidInputError as error:
        problems = error.problems
    else:
        assert read(write_yaml(file.to_data()), Format.YAML).to_data() == file.to_data()
        read(write_crontab(file.job_set.jobs, timezone="UTC")[0], Format.CRONTAB)
        return
    assert problems
    assert all(str(problem).encode().startswith(b"stdin:") for problem in problems)


@fuzz
@given(damaged(expressions), st.sampled_from(["UTC", "Europe/Berlin", "Australia/Lord_Howe"]))
def test_cron_expressions(expression, zone):
    try:
        request = validated(PreviewRequest, {"cron": expression})
    except InvalidInputError:
        return
    times = [time.timestamp() for time in preview(request, now=NOW, default_zone=zone).times]
    assert times == sorted(set(times))


@fuzz
@given(
    damaged(st.sampled_from(CRONTABS) | expressions.map("{} /run".format)),
    st.sampled_from([None, Format.CRONTAB, Format.SYSTEM_CRONTAB]),
)
def test_crontabs(text, format):
    check(text, format)


@fuzz
@given(damaged(st.sampled_from(JOB_FILES)), st.sampled_from([None, Format.YAML]))
def test_job_files(text, format):
    check(text, format)


@fuzz
@given(
    st.dictionaries(
        st.sampled_from(list(JobEntry.model_fields)), st.sampled_from(VALUES), max_size=3
    )
)
def test_any_value_in_any_field(fields):
    lines = [f"  {name}: {value}\n" for name, value in fields.items()]
    check(f"defaults:\n{''.join(lines)}jobs: [{{name: a, script: 'm:f'}}]", Format.YAML)
