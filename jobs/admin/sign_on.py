"""Lets in the people whom the sign-on provider vouches for, with the roles of their groups."""

import re
from itertools import chain, count

from jobs.admin.tokens import MACHINE_ADMIN
from jobs.errors import ForbiddenError
from jobs.home import new_key
from jobs.log import log
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import EVERYTHING, caseless, highest
from jobs.model.fields import normal_name
from jobs.model.job import SERVICE
from jobs.model.user import SIGN_ON_LIFETIME, Person, Roles, User
from jobs.settings import Settings
from jobs.store.access import audit, users
from jobs.store.catalog import teams
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

_NO_GROUP = message(
    "in_no_group", "None of your groups has a role here. Ask an admin to add you to one."
)


class SignOn:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def admit(self, person: Person) -> str:
        """Return the secret for the browser's cookie."""
        with self._store.write() as tx:
            users.lock(tx)
            roles, user = self._roles_of(tx, person), users.find_person(tx, person)
            if user and user.roles != roles:
                users.set_roles(tx, user.name, roles)
                audit.note(tx, SERVICE, "user.role_set", user.name, **roles.to_data())
            if roles.role or roles.teams:
                user, secret = user or _add(tx, person, roles), new_key()
                users.add_sign_in(tx, user.name, secret, SIGN_ON_LIFETIME)
                return secret
            if user:
                users.sign_out_everywhere(tx, user.name)
        log.warning(
            "sign_on.refused", user=person.name, groups=sorted(person.groups), detail=_NO_GROUP
        )
        raise ForbiddenError(_NO_GROUP)

    def _roles_of(self, tx: Transaction, person: Person) -> Roles:
        in_teams = {
            name: role
            for name, team in teams.by_name(tx, EVERYTHING).items()
            if (role := highest(map(team.groups.get, person.groups)))
        }
        return Roles(highest(map(self._settings.oidc_groups.get, person.groups)), in_teams)


def _add(tx: Transaction, person: Person, roles: Roles) -> User:
    """A name that is taken gets a number. It never joins the person to the user who has it."""
    plain = re.sub(r"[^\w.@-]+", "-", normal_name(person.name)).lstrip(".@-")
    plain = plain[: limits.NAME_LENGTH - 10] or "user"
    wishes = chain([plain], (f"{plain}-{number}" for number in count(2)))
    reserved = (SERVICE, MACHINE_ADMIN.name)
    name = next(
        each for each in wishes if caseless(each) not in reserved and not users.names_like(tx, each)
    )
    audit.note(tx, SERVICE, "user.created", name, **roles.to_data())
    return users.add(tx, name, roles, person, by=SERVICE)
