"""Reading and setting the state that a job's attempts pass on."""

from jobs.admin.lookup import find_job
from jobs.admin.older_nodes import refuse_beside_first_release
from jobs.admin.stale_writes import refuse_if_stale
from jobs.model.access import Actor, Role
from jobs.model.reports import State, StateRequest
from jobs.model.validation import validated
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.catalog import job_reports
from jobs.store.store import Store


class StateAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def get(self, actor: Actor, job: str) -> State:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return job_reports.state_of(tx, find_job(tx, access, job).id)

    def put(self, actor: Actor, job: str, data: object) -> State:
        """This needs the right to write the job, since a variable such as PATH can run anything."""
        access = actor.access(Role.ADMIN)
        request = validated(StateRequest, data)
        with self._store.write() as tx:
            found = find_job(tx, access, job)
            if request.values:
                refuse_beside_first_release(tx, self._settings, "state")
            job_reports.lock(tx, [found.id])
            refuse_if_stale(
                found.name, job_reports.state_of(tx, found.id), request.expected_version
            )
            job_reports.set_state(tx, found.id, request.values)
            audit.note(
                tx, actor, "job.state_set", audit.of_job(found), names=sorted(request.values)
            )
            return job_reports.state_of(tx, found.id)
