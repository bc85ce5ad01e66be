"""The part of a job that decides when its runs are created and where they wait."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import TypeAdapter

from jobs.model.definition import EVERY_NODE, JobDefinition, target_labels
from jobs.model.policies import CatchUp, Overlap, RunOn
from jobs.schedule.triggers import Schedule


@dataclass(frozen=True)
class Rules:
    """Stored beside each job, so that planning reads no scripts and treats equal jobs as one."""

    schedule: Schedule
    overlap: Overlap = Overlap.SKIP
    catch_up: CatchUp = CatchUp.LATEST
    catch_up_window: timedelta = timedelta(hours=24)
    labels: tuple[str, ...] = ()
    """A node must have one of these. None means any node."""
    run_on: RunOn = RunOn.ONE
    tasks: int = 1
    together: bool = False
    pool: str | None = None
    blackouts: tuple[str, ...] = ()

    @staticmethod
    def of(job: JobDefinition, anchor: datetime | None) -> "Rules":
        labels = target_labels(job.target)
        return _shared_rules(
            schedule=job.schedule(anchor=anchor),
            overlap=job.overlap,
            catch_up=job.catch_up,
            catch_up_window=job.catch_up_window,
            labels=() if EVERY_NODE in labels else tuple(labels),
            run_on=job.run_on,
            tasks=job.tasks,
            together=job.together,
            pool=job.pool,
            blackouts=tuple(job.blackouts),
        )


_shared_rules = lru_cache(maxsize=4096)(Rules)
_JSON = TypeAdapter(Rules)


@lru_cache(maxsize=4096)
def write_rules(rules: Rules) -> str:
    return _JSON.dump_json(rules, exclude_defaults=True).decode()


@lru_cache(maxsize=4096)
def read_rules(text: str) -> Rules:
    return _JSON.validate_json(text)
