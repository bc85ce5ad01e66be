"""Each rule fires when it should, and only then, as `promtool test rules` evaluates it."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

RULES = Path(__file__).parents[2] / "monitoring" / "prometheus-rules.yaml"
MISSED = 'jobclock_runs_total{status="missed"}'
COUNTING_SINCE = 'jobclock_runs_created{status="missed"}'
PENDING = 'jobclock_alerts_pending{channel="ops"}'
FAILING = 'jobclock_channel_failing{channel="ops"}'
OUTAGE = "stale _x19"


def late_runs(on_time):
    buckets = {"60.0": on_time, "300.0": 100, "+Inf": 100}
    name = "jobclock_run_lateness_seconds_bucket"
    return {f'{name}{{le="{most}"}}': f"0+{count}x60" for most, count in buckets.items()}


# A case has a rule, series with one value a minute, and whether the rule fires at certain minutes.
CASES = {
    "a node stays down for 25 hours": (
        "JobclockDown",
        {"up": "1x9 0x1510 1x5", "jobclock_slots": "32x9 stale _x1510 32x5"},
        {9: False, 11: False, 13: True, 1510: True, 1523: False},
    ),
    "a target of another program is down": ("JobclockDown", {"up": "1x9 0x9"}, {15: False}),
    "the last target disappears": (
        "JobclockAbsent",
        {"jobclock_slots": "32x9 stale"},
        {9: False, 12: False, 16: True},
    ),
    "planning falls behind": (
        "JobclockPlanningBehind",
        {"jobclock_planning_lag_seconds": "0 90 0 90x4 0"},
        {1: False, 6: True, 8: False},
    ),
    "a node is lost": (
        "JobclockNodeLost",
        {'jobclock_nodes{state="lost"}': "0x9 1x9 0", 'jobclock_nodes{state="live"}': "1x20"},
        {9: False, 16: True, 20: False},
    ),
    "attempts wait, at first beside a free slot": (
        "JobclockSlotsFull",
        {
            "jobclock_queue_ready": "5x39 0x20",
            "jobclock_slots_busy": "1x19 2x40",
            "jobclock_slots": "2x60",
        },
        {19: False, 36: True, 41: False},
    ),
    "one run in ten is late": ("JobclockRunsLate", late_runs(90), {20: False, 40: True}),
    "one run in fifty is late": ("JobclockRunsLate", late_runs(98), {40: False}),
    "a run is lost on a node that stays up": (
        "JobclockRunsMissed",
        {'jobclock_runs_total{status="lost"}': "0x19 1x30"},
        {19: False, 21: True, 36: False},
    ),
    "runs are missed in an outage of 20 minutes": (
        "JobclockRunsMissed",
        {MISSED: f"0x19 {OUTAGE} 3x30"},
        {19: False, 41: True, 56: False},
    ),
    "a restarted node misses as many as before": (
        "JobclockRunsMissed",
        {MISSED: f"1x19 {OUTAGE} 1x30", COUNTING_SINCE: f"0x19 {OUTAGE} 2400x30"},
        {19: False, 41: True, 56: False},
    ),
    "a node is out of reach and misses nothing": (
        "JobclockRunsMissed",
        {MISSED: f"1x19 {OUTAGE} 1x30", COUNTING_SINCE: f"0x19 {OUTAGE} 0x30"},
        {41: False},
    ),
    "a restarted node misses nothing": (
        "JobclockRunsMissed",
        {MISSED: f"1x19 {OUTAGE} 0x30", COUNTING_SINCE: f"0x19 {OUTAGE} 2400x30"},
        {41: False},
    ),
    "a job fails and recovers": (
        "JobclockJobFailing",
        {'jobclock_job_failures{job_name="backup"}': "0x4 1x9 0"},
        {6: False, 11: True, 15: False},
    ),
    "a broken channel's alerts are given up": (
        "JobclockAlertsUndelivered",
        {PENDING: "2x19 0x20", FAILING: "1x34 0x5"},
        {5: False, 15: True, 30: True, 36: False},
    ),
    "only a test of the channel failed": (
        "JobclockAlertsUndelivered",
        {PENDING: "0x20", FAILING: "1x20"},
        {15: False},
    ),
}


def as_scraped(series):
    name, _, labels = series.removesuffix("}").partition("{")
    return f'{name}{{job="any",instance="web1",{labels}}}'


def promtool_test(name, rule, series, firing):
    query = f'count(ALERTS{{alertname="{rule}",alertstate="firing"}}) or vector(0)'
    return {
        "name": name,
        "interval": "1m",
        "input_series": [{"series": as_scraped(key), "values": series[key]} for key in series],
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{minute}m", "exp_samples": [{"value": int(fires)}]}
            for minute, fires in firing.items()
        ],
    }


@pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")
def test_the_rules_fire_when_they_should(tmp_path):
    tests = [promtool_test(name, *case) for name, case in CASES.items()]
    file = tmp_path / "tests.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", file], check=True)


def test_every_rule_has_a_case_in_which_it_fires():
    rules = {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    assert rules == {rule for rule, _, firing in CASES.values() if any(firing.values())}
