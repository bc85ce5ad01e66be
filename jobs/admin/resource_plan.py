"""What an apply does to teams, calendars, channels and secrets."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, cast

from jobs.admin.channels import remove_channel, save_channel, service_for
from jobs.admin.older_nodes import refuse_beside_first_release, refuse_new_calendar_entries
from jobs.admin.team_checks import problems_of_team
from jobs.errors import InvalidInputError, JobclockError, Problem
from jobs.messages import Message, message
from jobs.model.access import Access, Actor, Role, full_name, split_name
from jobs.model.job_set import Action, ApplyRequest, FieldChange, ResourceChange, ResourceWarning
from jobs.model.resources import (
    SECTIONS,
    VALUE_NOT_READ,
    CalendarEntry,
    ChannelEntry,
    Owned,
    SecretEntry,
    Section,
    TeamEntry,
    UrlEntry,
)
from jobs.model.teams import Team, TeamSettings, team_not_found
from jobs.model.versioning import version_of
from jobs.rules.links import Link, links_of
from jobs.rules.stored_job import StoredJob
from jobs.service.notification import service_of
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.access.audit import Subject
from jobs.store.alerts import channels
from jobs.store.alerts.channels import StoredChannel
from jobs.store.catalog import calendars, jobs, pools, secrets, sources, teams
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.queue.calendar_changes import lock_jobs_moved_by, save_calendars

_LINKS = {"calendars": Link.BLACKOUT, "channels": Link.CHANNEL}
_NO_VALUE = message(
    "no_value_yet", "This does not exist and no value is given for it, so it is not created."
)
_NOT_COMPARED = message("value_not_compared", "The value is compared only for an admin.")
_TEAM_IS_KEPT = message(
    "team_is_kept", "Its source no longer has this team. Pruning keeps teams, so remove it by hand."
)
_TEAM_NOT_NAMED = message(
    "team_not_named",
    "What this team has from the same source is kept, since the files do not name the team.",
)
_LAST_DEFAULT = message(
    "last_default_channel", "With this gone, jobs that name no channel send their alerts nowhere."
)


class ResourcePlan:
    """Only to one of its admins does it say anything about a secret's value or a channel's URL."""

    def __init__(
        self,
        tx: Transaction,
        access: Access,
        request: ApplyRequest,
        settings: Settings,
        vault: Vault,
        served: Collection[str],
    ) -> None:
        self._tx, self._request, self._settings, self._vault = tx, request, settings, vault
        self._access, self._served = access, served
        self._spared: set[str] = set()
        self._stored_teams = teams.by_name(tx, access.scope)
        self.teams: dict[str, TeamSettings] = {**self._stored_teams, **request.teams}
        """The teams in the actor's scope, as they will be."""
        self.changes: list[ResourceChange] = []
        self.warnings: list[ResourceWarning] = []
        unread = [] if request.dry_run else request.unread_values()
        self._problems = [Problem(VALUE_NOT_READ, field) for field in unread]
        if not request.dry_run:
            secrets.lock(tx)
        self._sources = {section: sources.by_name(tx, section) for section in SECTIONS}
        self._new_sources: dict[tuple[Section, str], str | None] = {}
        self._channels = channels.by_name(tx)
        self._calendars = calendars.by_name(tx, request.calendars)
        self._sealed = secrets.sealed(tx, request.secrets)
        self._check_owners()
        for name, team in request.teams.items():
            self._plan_team(name, team)
        for name, calendar in request.calendars.items():
            self._plan_calendar(name, calendar)
        for name, channel in request.channels.items():
            self._plan_channel(name, channel)
        for name, secret in request.secrets.items():
            self._plan_secret(name, secret)
        if self._problems:
            raise InvalidInputError(self._problems)
        refuse_new_calendar_entries(tx, settings, request.calendars.values())
        if request.teams:
            refuse_beside_first_release(tx, settings, "team")
        changed = [each.name for each in self.changes if each.section == "calendars"]
        self.moving = [] if request.dry_run else lock_jobs_moved_by(tx, changed)
        """The jobs whose due times depend on a calendar that changes."""

    @property
    def changed_teams(self) -> list[tuple[Team, TeamSettings]]:
        pairs = ((old, self.teams[name]) for name, old in self._stored_teams.items())
        return [(old, new) for old, new in pairs if old.to_data() != new.to_data()]

    @property
    def version(self) -> str:
        """Values count only as they are stored, so that guesses cannot be tested against it."""
        stored = {name: each.version for name, each in self._calendars.items()}
        named = [self._channels.get(name) for name in self._request.channels]
        return version_of(
            self.changes, self._request.teams, self._request.calendars, stored, named, self._sealed
        )

    def will_have(self, section: Section) -> set[str]:
        created = (each for each in self.changes if each.action is Action.CREATE)
        return {
            *self._sources[section],
            *(each.name for each in created if each.section == section),
        }

    def may_prune(self, team: str | None, source: str | None) -> bool:
        """A team can choose the name of any source, so only a set that names the team prunes it."""
        if team is None or source in self._served or not self._access.scope.is_everything:
            return self._access.scope.covers(team)
        if team not in self._named_teams and team not in self._spared:
            self._spared.add(team)
            self._warn("teams", team, _TEAM_NOT_NAMED)
        return team in self._named_teams

    @cached_property
    def _named_teams(self) -> set[str | None]:
        of_resources = (
            self._owner(section, name) for section, name, _ in self._request.resources()
        )
        return {*self._request.teams, *(job.team for job in self._request.jobs), *of_resources}

    def plan_removals(
        self, pruned: Collection[str], *, saved: Iterable[StoredJob], leaving: Collection[str]
    ) -> None:
        """What a job still needs is kept. `leaving` has the ids of replaced and removed jobs."""
        gone = [
            (section, name)
            for section, known in self._sources.items()
            for name, source in known.items()
            if source in pruned
            and name not in getattr(self._request, section)
            and self.may_prune(self._owner(section, name), source)
        ]
        saved = list(saved) if gone else []
        for section, name in gone:
            owner = self._owner(section, name)
            self._access.require_for(owner)
            mentioning = jobs.mentioning(self._tx, split_name(name)[1] if owner else name)
            others = (job for job in mentioning if job.id not in leaving)
            if section == "teams":
                self._warn(section, name, _TEAM_IS_KEPT)
            elif user := next(
                (job for job in (*saved, *others) if _uses(job, section, name)), None
            ):
                kept = message(
                    "kept_for_job",
                    "Its source no longer has this. It is kept, since the job “{job}” names it.",
                    job=user.name,
                )
                self._warn(section, name, kept)
            else:
                self.changes.append(
                    ResourceChange(section=section, name=name, action=Action.REMOVE)
                )
        self._warn_if_no_default_is_left()

    def save(self, author_of: Callable[[str | None], Actor]) -> None:
        """Call this before the jobs are saved, since their due times may depend on a calendar."""
        tx, request, new_calendars = self._tx, self._request, {}
        for change in self.changes:
            section, name = cast(Section, change.section), change.name
            source = self._new_sources.get((section, name)) or self._sources[section].get(name)
            author = author_of(source)
            subject = Subject(name, team=name if section == "teams" else self._owner(section, name))
            if change.action is Action.REMOVE:
                self._remove(section, name)
                audit.note(tx, author, f"{section[:-1]}.deleted", subject)
            elif [each.field for each in change.fields] != ["source"]:
                if section == "teams":
                    teams.put(tx, name, request.teams[name], by=author.name)
                elif section == "calendars":
                    new_calendars[name] = request.calendars[name], author.name
                elif section == "channels":
                    self._save_channel(name, request.channels[name], author)
                else:
                    value = request.secrets[name].value or ""
                    secrets.put(tx, name, self._vault.seal(value), by=author.name)
                audit.note(tx, author, f"{section[:-1]}.set", subject)
        save_calendars(tx, new_calendars, self.moving)
        for (section, name), source in self._new_sources.items():
            sources.put(tx, section, name, source)

    def _warn_if_no_default_is_left(self) -> None:
        removed = {
            each.name
            for each in self.changes
            if (each.section, each.action) == ("channels", Action.REMOVE)
        }
        defaults = {name: each.is_default for name, each in self._channels.items()}
        defaults |= {name: each.default for name, each in self._request.channels.items()}
        named = {name for name in defaults if defaults[name] and not split_name(name)[0]}
        if named and named <= removed:
            self._warn("channels", min(named), _LAST_DEFAULT)

    def _owner(self, section: Section, name: str) -> str | None:
        """A team that the actor cannot see counts as none, which is out of their scope too."""
        return split_name(name, self.teams)[0] if section in ("channels", "secrets") else None

    def _check_owners(self) -> None:
        if self._request.teams.keys() - self._stored_teams.keys():
            self._access.require_for(None)
        for section, name, _ in self._request.resources():
            if section in ("channels", "secrets") and not self._owner(section, name):
                is_known = self._access.scope.is_everything and name in self._sources[section]
                if (team := split_name(name)[0]) and not is_known:
                    raise InvalidInputError.at(f"{section}.{name}", team_not_found(team))
                self._access.actor.require(Role.VIEWER)

    def _plan_team(self, name: str, entry: TeamEntry) -> None:
        old = self._stored_teams.get(name)
        fields = _differences(old.to_data(), entry.to_data()) if old else []
        self._note("teams", name, entry, fields)
        if fields or not old:
            known_pools = pools.by_name(self._tx).keys() | self._request.pools.keys()
            for each in problems_of_team(self._tx, name, self.teams, known_pools):
                self._problems.append(Problem(each.message, f"teams.{name}.{each.field}"))

    def _plan_calendar(self, name: str, entry: CalendarEntry) -> None:
        old = self._calendars.get(name)
        fields = _differences(old.to_data(), entry.to_data()) if old else []
        if old and old.unreadable:
            fields.append(FieldChange(field="unreadable", before=old.unreadable.detail, after=None))
        self._note("calendars", name, entry, fields)
        if warning := entry.running_out(name, self._tx.now):
            self._warn("calendars", name, warning)

    def _plan_channel(self, name: str, entry: ChannelEntry) -> None:
        old = self._channels.get(name)
        try:
            if entry.url.value:
                service_for(name, entry.url.value, self.teams.get(split_name(name)[0] or ""))
        except InvalidInputError as error:
            self._problems.append(Problem(error.problems[0].message, f"channels.{name}.url"))
        if not self._can_exist("channels", name, entry.url):
            return
        fields = []
        if old:
            before = {"language": old.language, "timezone": old.timezone, "default": old.is_default}
            after = entry.model_dump(include=set(before)) | {"timezone": self._zone_of(entry)}
            fields = _differences(before, after)
            fields += self._hidden_change("channels", name, old.sealed, entry.url.value)
        self._note("channels", name, entry, fields)

    def _plan_secret(self, name: str, entry: SecretEntry) -> None:
        if self._can_exist("secrets", name, entry):
            sealed = self._sealed.get(name)
            fields = self._hidden_change("secrets", name, sealed, entry.value) if sealed else []
            self._note("secrets", name, entry, fields)

    def _can_exist(self, section: Section, name: str, given: UrlEntry | SecretEntry) -> bool:
        """A dry run takes a value that has not been read as one that will be there."""
        is_elsewhere = given.from_env or given.from_file
        if given.value is not None or is_elsewhere or name in self._sources[section]:
            return True
        self._warn(section, name, _NO_VALUE)
        return False

    def _hidden_change(
        self, section: Section, name: str, sealed: str, value: str | None
    ) -> list[FieldChange]:
        compares = self._access.actor.has(Role.ADMIN, self._owner(section, name))
        if value is not None and not compares:
            self._warn(section, name, _NOT_COMPARED)
        if value is None or not compares or self._holds(name, sealed, value):
            return []
        return [
            FieldChange(field="url" if section == "channels" else "value", before=None, after=None)
        ]

    def _holds(self, name: str, sealed: str, value: str) -> bool:
        try:
            return self._vault.unseal(name, sealed) == value
        except JobclockError:  # It has another key, so saving it again mends it.
            return False

    def _note(self, section: Section, name: str, entry: Owned, fields: list[FieldChange]) -> None:
        is_new, before = name not in self._sources[section], self._sources[section].get(name)
        owner = self._owner(section, name)
        # A team's files may repeat a shared thing as it is, which leaves it to its own source.
        if not (is_new or fields or self._access.actor.has(self._access.role, owner)):
            return
        self._access.require_for(owner)
        if (source := entry.source or self._request.source or before) != before:
            self._new_sources[section, name] = source
            if not is_new:
                fields = [*fields, FieldChange(field="source", before=before, after=source)]
        if is_new or fields:
            action = Action.CREATE if is_new else Action.UPDATE
            self.changes.append(
                ResourceChange(section=section, name=name, action=action, fields=fields)
            )

    def _warn(self, section: Section, name: str, warning: Message) -> None:
        self.warnings.append(
            ResourceWarning(section=section, name=name, code=warning.code, detail=str(warning))
        )

    def _zone_of(self, entry: ChannelEntry) -> str:
        return entry.timezone or self._settings.timezone

    def _save_channel(self, name: str, entry: ChannelEntry, author: Actor) -> None:
        old, url = self._channels.get(name), entry.url.value
        if old and (url is None or self._holds(name, old.sealed, url)):
            service, sealed = old.service, old.sealed  # The result of its last try then stays too.
        else:
            service, sealed = service_of(url or ""), self._vault.seal(url or "")
        zone = self._zone_of(entry)
        channel = StoredChannel(name, service, sealed, entry.language, zone, entry.default)
        save_channel(self._tx, channel, by=author.name)

    def _remove(self, section: Section, name: str) -> None:
        if section == "channels":
            remove_channel(self._tx, name)
        else:
            {"calendars": calendars, "secrets": secrets}[section].remove(self._tx, name)


def _uses(job: StoredJob, section: Section, name: str) -> bool:
    if section == "secrets":
        return any(
            full_name(job.team, each) == name
            for script in job.definition.scripts()
            for each in script.secrets
        )
    return (_LINKS[section], name) in links_of(job.definition)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    return [
        FieldChange(field=name, before=before.get(name), after=after.get(name))
        for name in {**before, **after}
        if (before.get(name) or None) != (after.get(name) or None)
    ]
