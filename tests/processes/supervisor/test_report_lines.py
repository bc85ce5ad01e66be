import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.processes.protocol import Progress, ReportFault
from jobs.processes.supervisor.report_lines import RefusedError, ReportLines


def read(*lines, state=None, secrets=()):
    found = ReportLines(state or {}, secrets)
    for second, line in enumerate(lines):
        found.add(line.encode() if isinstance(line, str) else line, second)
    return found


def fault_of(*lines, **options):
    with pytest.raises(RefusedError) as refusal:
        read(*lines, **options)
    return refusal.value.fault


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("n=220", 220),
        ("\ufeff n = -0.5 \r", -0.5),
        ("n=1e3", 1000.0),
        ("n=007", "007"),
        ("n=1e999", "1e999"),
        ("n=NaN", "NaN"),
        ("n=a=b", "a=b"),
        ('{"n": "220"}', "220"),
        ('{"n": [1, {"a": null}]}', [1, {"a": None}]),
    ],
)
def test_only_a_json_number_is_a_number(line, value):
    (found,) = read("n=earlier", "", line).values.changed.values()
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("220/300 Fetching /docs", (220, 300, "Fetching /docs")),
        ("73%", (73, 100, None)),
        ("1.5 / 3", (1.5, 3, None)),
        ("220 pages", (220, None, "pages")),
        ("0/0", (0, None, None)),
    ],
)
def test_the_forms_of_progress(text, expected):
    assert read(f"progress={text}").progress == Progress(*expected, None)


def test_the_time_left_counts_only_the_work_of_this_attempt_and_phase():
    assert read("progress=200/300", "progress=210/300").progress.ends_at == 10
    assert read("progress=9/10", "progress=1/10", "progress=2/10").progress.ends_at == 10


@pytest.mark.parametrize(
    "line",
    [
        *("pages", "=5", "progress=half", "progress=-1", "progress=3/x", "[1]", '{"n": 1'),
        *('{"n": NaN}', '{"n": 1e999}', '{"n": "\\ud800"}', '{"n":' + "[" * 5000, b"n=\xff"),
        *("state.JOB_NAME=x", "state.a b=x", "state.A=\0", "n" * 101 + "=1"),
    ],
)
def test_unreadable_lines(line):
    assert fault_of(line) in (ReportFault.UNREADABLE, ReportFault.BAD_STATE_NAME)


def test_the_limits_count_what_is_kept_and_the_state_that_was_there():
    full = {f"N{number}": "x" for number in range(100)}
    assert fault_of(json.dumps(full), "more=1") is ReportFault.TOO_MUCH
    assert fault_of("a=" + "x" * 40_000, "b=" + "x" * 40_000) is ReportFault.TOO_MUCH
    assert fault_of("state.MORE=1", state=full) is ReportFault.TOO_MUCH
    assert len(read(*["a=" + "x" * 40_000] * 3).values.changed) == 1
    assert read("state.N1=", "state.MORE=1", state=full).state.changed == {"N1": None, "MORE": "1"}


def test_secrets_are_masked_however_they_are_written():
    found = read(
        'progress=1 at pä"ss',
        'state.A=pä"ss',
        '{"list": [{"p\\u00e4\\"ss": "\\u0070ä\\"ss"}], "pin": 314159}',
        secrets=['pä"ss', "314159"],
    )
    assert (found.progress.message, found.state.changed) == ("at ***", {"A": "***"})
    assert found.values.changed == {"list": [{"***": "***"}], "pin": "***"}


@given(st.sampled_from([b"", b"progress=", b"state.A=", b"n=", b'{"n":']), st.binary() | st.text())
def test_any_line_is_refused_or_can_be_stored(start, rest):
    found = ReportLines({}, ["1"])
    try:
        found.add(start + (rest if isinstance(rest, bytes) else rest.encode()), 0)
    except RefusedError:
        return
    kept = [found.values.changed, found.state.changed, found.progress]
    assert json.dumps(kept, allow_nan=False, ensure_ascii=False).encode()


def test_state_may_be_an_object_and_a_bad_name_gets_its_own_note():
    assert read('{"state": {"CURSOR": 5}}').state.changed == {"CURSOR": "5"}
    assert fault_of("state.my-cursor=5") is ReportFault.BAD_STATE_NAME
