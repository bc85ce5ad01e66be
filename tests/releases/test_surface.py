"""The page of the public surface has all that a release had."""

import json
import shutil
from pathlib import Path

import pytest

from tests.releases.installing import ROOT
from tests.support.marks import on_sqlite
from tools.surface import page
from tools.surface.comparing import broken_promises

# Only the console's job form showed this message, as text, so no program has seen its code.
NEVER_PUBLIC = ["Message codes: field_has_input"]


def test_the_page_has_all_that_the_release_had(release, tmp_path):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    code = "import json, tools.surface.finding as f; print(json.dumps(f.find_surface()))"
    released = json.loads(release.evaluate(code, cwd=tmp_path))
    assert (
        broken_promises(released, page.read(page.PATH.read_text(encoding="utf-8"))) == NEVER_PUBLIC
    )


@on_sqlite
@pytest.mark.empty_database
def test_a_released_service_runs_the_released_code(release, serve):
    service = serve(python=release.python, PYTHONPATH=ROOT)
    script = "import jobs; print(jobs.__file__)"
    output = service.execute(script, script_type="python", inherit_env=["PYTHONPATH"])["output"]
    assert Path(output.strip()).is_relative_to(release.folder)
