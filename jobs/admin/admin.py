"""Everything that a person can do, in one object for the front ends."""

from jobs.admin.alerts import AlertAdmin
from jobs.admin.apply import Applier
from jobs.admin.backfills import BackfillAdmin
from jobs.admin.calendars import CalendarAdmin
from jobs.admin.channels import ChannelAdmin
from jobs.admin.cluster import ClusterAdmin
from jobs.admin.forecast import Forecaster
from jobs.admin.history import HistoryAdmin
from jobs.admin.jobs import JobAdmin
from jobs.admin.overview import OverviewAdmin
from jobs.admin.runs import RunAdmin
from jobs.admin.secrets import SecretAdmin
from jobs.admin.sign_ins import SignIns
from jobs.admin.tokens import TokenAdmin
from jobs.admin.users import UserAdmin
from jobs.admin.why import Explainer
from jobs.settings import Settings
from jobs.store import store as aftermath
from jobs.store.catalog.secrets import Vault
from jobs.store.db.database import Database


class Admin:
    def __init__(self, database: Database, settings: Settings, vault: Vault) -> None:
        self.database = database
        self.settings = settings
        self.vault = vault
        self.jobs = JobAdmin(database, settings)
        self.apply = Applier(database, settings).apply
        self.why = Explainer(database).why
        self.history = HistoryAdmin(database, self.jobs)
        self.runs = RunAdmin(database)
        self.cluster = ClusterAdmin(database)
        self.tokens = TokenAdmin(database, settings)
        self.secrets = SecretAdmin(database, vault)
        self.channels = ChannelAdmin(database, vault, timezone=settings.timezone)
        self.alerts = AlertAdmin(database)
        self.calendars = CalendarAdmin(database)
        self.backfills = BackfillAdmin(database)
        self.forecast = Forecaster(database).forecast
        self.users = UserAdmin(database, vault)
        self.sign_ins = SignIns(database)
        self.overview = OverviewAdmin(database)
        aftermath.attend(database)
