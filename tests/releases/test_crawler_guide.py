"""The guide's upgrade is real: pip installs a later version over the one that is running."""

import shutil
import subprocess
import sys
import sysconfig
from contextlib import closing

import jobs
from tests.releases.installing import ROOT
from tests.support.guide import Terminal

# The slow crawl waits for the upgrade, since a busy machine could need longer than it takes.
UNTIL_UPGRADED = {
    'time.sleep(float(os.environ["DELAY"]))': (
        'while os.environ["DELAY"] != "0" and done == 4 and not os.path.exists("upgraded"): '
        "time.sleep(0.1)"
    ),
    "jobclock logs crawl --follow": "touch upgraded; jobclock logs crawl --follow",
}


def test_the_crawler_guide(tmp_path):
    checkout, venv = tmp_path / "jobclock", tmp_path / "venv"
    for folder in ("jobclock", "jobs", "locales", "migrations"):
        shutil.copytree(ROOT / folder, checkout / folder)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, checkout)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    # It borrows pip and the dependencies from the tests' own environment.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    with closing(Terminal(tmp_path, venv / "bin", PYTHONPATH="")) as terminal:
        terminal.type(f"python3 -m pip install --no-deps --ignore-installed {checkout}")
        assert "Successfully installed" in terminal.printed
        version = checkout / "jobs" / "__init__.py"
        version.write_text(version.read_text().replace(jobs.__version__, "99.0"))
        terminal.follow("crawler.md", {"~/jobclock": str(checkout), **UNTIL_UPGRADED})
    assert [path.name for path in packages.glob("jobclock-*")] == ["jobclock-99.0.dist-info"]
