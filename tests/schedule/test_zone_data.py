import copy
import os
import pickle
import subprocess
import sys
from importlib.resources import files

import pytest
import tzdata

from jobs.schedule.zones import find_zone

ASK = """
from datetime import UTC, datetime
from jobs.schedule.triggers import Schedule
from jobs.schedule.zone_data import zone_data_version
schedule = Schedule(timezone="America/Vancouver", cron=("0 9 * * *",))
print(zone_data_version(), schedule.next_after(datetime(2027, 7, 15, tzinfo=UTC)).hour)
"""
PACKAGE = f"{tzdata.IANA_VERSION} 16"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("tzdata.zi", "# version 2020a\n", PACKAGE),
        ("tzdata.zi", "# version unknown\n", PACKAGE),
        ("other", "", PACKAGE),
        ("tzdata.zi", "# version 2999b-dirty\n", "2999b 9"),
        ("+VERSION", "2999a\n", "2999a 9"),
    ],
)
def test_the_newer_zone_data_decides(tmp_path, name, text, expected):
    # This system's Vancouver keeps UTC, so the hour tells which data was read.
    (tmp_path / "America").mkdir()
    (tmp_path / "America/Vancouver").write_bytes((files("tzdata.zoneinfo") / "UTC").read_bytes())
    (tmp_path / name).write_text(text)
    environment = {**os.environ, "PYTHONTZPATH": str(tmp_path)}
    answer = subprocess.check_output([sys.executable, "-c", ASK], env=environment, text=True)
    assert answer.strip() == expected


def test_a_zone_can_be_copied_and_pickled():
    zone = find_zone("america/vancouver")
    assert copy.deepcopy(zone) is zone
    assert pickle.loads(pickle.dumps(zone)) is zone
