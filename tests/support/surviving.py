"""A script with `survive_restart` that a test leads through its stages."""

from tests.support.processes import is_alive, parent_of
from tests.support.waiting import lines_of, wait_for

# It prints a line for each file that the test makes, and leaves a grandchild for the group's sake.
SCRIPT = """\
tail -f /dev/null & echo $$ $! >> started
echo before
until [ -e away ]; do sleep 0.02; done
echo "while away"; echo "state.CURSOR=2" >> "$JOB_REPORT"; touch printed
until [ -e finish ]; do sleep 0.02; done
echo after; echo pages=3 >> "$JOB_REPORT"; kill $!
exit 7
"""


class SurvivingScript:
    def __init__(self, service, script=SCRIPT, **fields):
        self.folder = service.folder
        fields = {"survive_restart": True, "workdir": str(self.folder), **fields}
        service.add(script, success_codes=[7], **fields)
        self.run_id = service.start()
        self.pid, self.grandchild = map(int, wait_for(lambda: self.starts)[0].split())
        self.keeper = parent_of(self.pid)

    @property
    def starts(self):
        return lines_of(self.folder / "started")

    def print_while_away(self):
        (self.folder / "away").touch()
        wait_for((self.folder / "printed").exists)

    def finish(self):
        self.print_while_away()
        (self.folder / "finish").touch()
        self.wait_until_gone()

    def wait_until_gone(self):
        wait_for(lambda: not any(map(is_alive, (self.pid, self.grandchild, self.keeper))))


def story(run):
    return [(each["status"], (each["error"] or {}).get("code")) for each in run["attempts"]]
