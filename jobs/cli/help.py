"""How --help groups the commands, and the examples that it shows for each."""

from typing import Any

from rich.markup import escape
from typer.core import TyperGroup

from jobs.i18n import _

_GROUPS = {
    _("Get started"): ("serve", "add", "next"),
    _("See what is going on"): (
        "status",
        "list",
        "show",
        "runs",
        "steps",
        "logs",
        "why",
        "forecast",
    ),
    _("Start and stop"): (
        "run",
        "rerun",
        "stop",
        "pause",
        "resume",
        "calls",
        "backfill",
        "approve",
        "reject",
    ),
    _("Change jobs"): ("edit", "remove", "history", "rollback", "state", "calendars", "pools"),
    _("Keep jobs in files"): ("check", "apply", "export", "convert", "schema"),
    _("Alerts"): ("channels", "alerts", "snooze"),
    _("Access"): ("users", "teams", "tokens", "hook", "secrets", "audit"),
    _("Look after the installation"): ("doctor", "service", "nodes", "drain", "db"),
}

# Each is what follows `jobclock`. A command shows those that begin with its name.
EXAMPLES = (
    "serve jobs.yaml",
    "serve shop.tasks:app",
    "serve /etc/cron.d --port 9000",
    "add backup 'pg_dump shop > shop.sql' --cron '30 2 * * *'",
    "add ping https://example.com/ --type http --every 5m",
    "next '0 9 * * mon-fri' --timezone Europe/Berlin",
    "status",
    "list",
    "list --state failing --tag nightly",
    "show backup",
    "runs backup --status failed --since 2027-01-31",
    "logs backup --tail 20 --follow",
    "why backup --at '2027-01-31 02:30'",
    "forecast --tag nightly",
    "run backup --wait",
    "run report --param MONTH=2027-01",
    "run --tag nightly",
    "rerun 42 --wait",
    "rerun 42 --from-failure",
    "steps etl",
    "logs etl --step load",
    "approve 42 publish",
    "reject 42 publish --reason 'The totals are too low'",
    "stop backup",
    "pause backup --for 2h --reason 'Replacing the disk'",
    "pause --tag nightly",
    "resume backup",
    "resume --tag nightly",
    "calls list remind --search order-7",
    "calls add remind --delay 2h --key order-7 --param ORDER=7",
    """calls add shop.send_mail --at '2027-01-31 09:00' --kwargs '{"order": 7}'""",
    "calls cancel remind order-7",
    "why remind --call order-7",
    "backfill report --from 2027-01-01 --to 2027-01-08 --dry-run",
    "edit backup --timeout 2h --set retry.attempts=3",
    "remove backup",
    "history backup --diff 1 3",
    "rollback backup 2",
    "calendars list",
    "calendars set closed --date 2027-12-25 --weekly sat,sun",
    "calendars set closed --holidays DE-BY --yearly 12-24 --ics company.ics",
    "calendars remove closed",
    "pools list",
    "pools set crawler 4",
    "pools remove crawler",
    "apply jobs.yaml --dry-run",
    "apply jobs/ --prune --environment staging",
    "check jobs/ --strict",
    "export > jobs.yaml",
    "convert /etc/crontab > jobs.yaml",
    "convert /etc/systemd/system > timers.yaml",
    "schema > job-file.schema.json",
    "channels list",
    "channels set ops --default",
    "channels test ops",
    "channels remove ops",
    "alerts --delivery pending",
    "state crawl CURSOR=220",
    "snooze backup --for 12h",
    "users list",
    "users add on-call --role operator",
    "users set-role on-call admin",
    "users set-password on-call",
    "users remove on-call",
    "users add on-call --role admin --team shop",
    "teams list",
    "teams set shop --user shop --group shop-admins=admin",
    "teams remove shop",
    "hook create deploy --signed < secret.txt",
    "hook revoke deploy",
    "add offsite --type external --cron '30 2 * * *' --set grace=2h",
    "tokens list",
    "tokens create shop-ci --role admin --team shop",
    "tokens create deployer --role operator --job deploy",
    "tokens create monitor --role viewer --expires-in 90d",
    "tokens revoke monitor",
    "tokens reset-admin",
    "secrets list",
    "secrets set DB_PASSWORD < password.txt",
    "secrets remove DB_PASSWORD",
    "audit backup",
    "doctor",
    "service jobs.yaml > jobclock.service",
    "nodes",
    "drain worker-1 --wait",
    "db backup jobclock.backup",
    "db restore jobclock.backup",
    "db copy postgresql://jobclock@localhost/jobclock",
)


class GroupedCommands(TyperGroup):
    """The root command. Doing this here keeps the whole of --help on one page of source."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        group_of = {name: group for group, names in _GROUPS.items() for name in names}
        in_order = sorted(self.commands, key=list(group_of).index)
        self.commands = {name: self.commands[name] for name in in_order}
        for name, command in self.commands.items():
            command.rich_help_panel = group_of[name]  # type: ignore[attr-defined]
            _add_examples(command, name)


def _add_examples(command: Any, words: str) -> None:
    examples = [each for each in EXAMPLES if f"{each} ".startswith(f"{words} ")]
    lines = [f"[bold]{_('Examples')}[/bold]", *(escape(f"jobclock {each}") for each in examples)]
    command.epilog = "\n".join(lines)
    for name, subcommand in getattr(command, "commands", {}).items():
        _add_examples(subcommand, f"{words} {name}")
