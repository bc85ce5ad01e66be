"""Everything that a person can do, in one object for the front ends."""

from jobs.admin.alerts import AlertAdmin
from jobs.admin.apply import Applier
from jobs.admin.approvals import ApprovalAdmin
from jobs.admin.backfills import BackfillAdmin
from jobs.admin.calendars import CalendarAdmin
from jobs.admin.calls import CallAdmin
from jobs.admin.channels import ChannelAdmin
from jobs.admin.cluster import ClusterAdmin
from jobs.admin.forecast import Forecaster
from jobs.admin.history import HistoryAdmin
from jobs.admin.hooks import HookAdmin
from jobs.admin.job_state import StateAdmin
from jobs.admin.jobs import JobAdmin
from jobs.admin.overview import OverviewAdmin
from jobs.admin.runs import RunAdmin
from jobs.admin.secrets import SecretAdmin
from jobs.admin.selection import SelectionAdmin
from jobs.admin.sign_ins import SignIns
from jobs.admin.sign_on import SignOn
from jobs.admin.teams import TeamAdmin
from jobs.admin.tokens import TokenAdmin
from jobs.admin.users import UserAdmin
from jobs.admin.why import Explainer
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.store import Store


class Admin:
    def __init__(self, store: Store, settings: Settings, vault: Vault) -> None:
        self.store = store
        self.settings = settings
        self.vault = vault
        self.jobs = JobAdmin(store, settings)
        self.apply = Applier(store, settings, vault).apply
        self.why = Explainer(store).why
        self.history = HistoryAdmin(store, self.jobs)
        self.state = StateAdmin(store, settings)
        self.runs = RunAdmin(store)
        self.calls = CallAdmin(store, settings)
        self.approvals = ApprovalAdmin(store)
        self.selection = SelectionAdmin(self.jobs, self.runs)
        self.cluster = ClusterAdmin(store)
        self.tokens = TokenAdmin(store, settings)
        self.secrets = SecretAdmin(store, vault)
        self.channels = ChannelAdmin(store, vault, timezone=settings.timezone)
        self.alerts = AlertAdmin(store)
        self.calendars = CalendarAdmin(store, settings)
        self.backfills = BackfillAdmin(store)
        self.forecast = Forecaster(store).forecast
        self.users = UserAdmin(store, vault)
        self.sign_ins = SignIns(store)
        self.sign_on = SignOn(store, settings)
        self.teams = TeamAdmin(store, settings)
        self.hooks = HookAdmin(store, settings, vault)
        self.overview = OverviewAdmin(store, settings)
