"""`advance` on random graphs, with random outcomes that arrive in a random order."""

from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.model.run import StepStatus
from jobs.model.step import When
from jobs.rules import reasons
from jobs.rules.advance import advance, steps_to_keep
from jobs.rules.step_state import state_of_run
from jobs.rules.workflow import StepRules

NOW = datetime(2027, 1, 1, tzinfo=UTC)
GOOD, BAD = StepStatus.SUCCEEDED, StepStatus.FAILED
OPEN = (StepStatus.QUEUED, StepStatus.AWAITING_APPROVAL)


@st.composite
def workflows(draw):
    """Gives the steps, and for each whether it fails and which list it reports."""
    steps = []
    for name in "abcdefgh"[: draw(st.integers(1, 8))]:
        needs = tuple(each.name for each in steps if draw(st.integers(0, 2)) == 0)
        fans_out = needs and draw(st.integers(0, 3)) == 0
        steps.append(
            StepRules(
                name,
                needs,
                draw(st.sampled_from([When.SUCCESS, *When])) if needs else When.SUCCESS,
                for_each=(needs[0], "items") if fans_out else None,
                approval=draw(st.integers(0, 3)) == 0,
            )
        )
    outcome = st.tuples(st.sampled_from([GOOD, GOOD, BAD]), st.sampled_from([[1, 2], [], "no"]))
    return steps, {each.name: draw(outcome) for each in steps}


def before(steps, name):
    needs = next(each.needs for each in steps if each.name == name)
    return set(needs).union(*(before(steps, need) for need in needs))


def play(steps, outcomes, random, *, known=None, stop_after=None):
    """Return the final states and the steps that started. It checks each move on its way."""
    states, started, stop = dict(known or {}), [], None
    for move in range(3 * len(steps) + 1):
        if move == stop_after:
            stop = reasons.stopped("someone")
        after = advance(steps, states, stop_reason=stop, now=NOW)
        assert advance(steps, after, stop_reason=stop, now=NOW) == after
        for each in steps:
            old, new = states.get(each.name), after[each.name]
            if old and old.finished_at:
                assert new == old
            if new.status is StepStatus.QUEUED and not (old and old.task_count):
                assert not stop
                assert all(after[name].finished_at for name in before(steps, each.name))
                assert bool(new.decided_by) == each.approval
                started.append(each.name)
        states = after
        open_steps = [name for name, step in states.items() if step.status in OPEN]
        assert bool(open_steps) == (state_of_run(1, steps, states, stop).finished_at is None)
        if not open_steps:
            return states, started
        name = random.choice(open_steps)
        if states[name].status is StepStatus.AWAITING_APPROVAL:
            states[name] = states[name]._replace(decided_by="someone")
        else:
            status, items = outcomes[name]
            states[name] = states[name]._replace(
                status=status, finished_at=NOW, reported_values={"items": items}
            )
    raise AssertionError("The run did not end.")


@settings(max_examples=300)
@given(workflows(), st.randoms(use_true_random=False))
def test_each_step_runs_just_if_its_condition_holds_in_any_order(workflow, random):
    steps, outcomes = workflow
    states, started = play(steps, outcomes, random)
    assert len(started) == len(set(started))
    for each in steps:
        failed = any(states[name].status is BAD for name in before(steps, each.name))
        wanted = {When.SUCCESS: not failed, When.FAILURE: failed, When.ALWAYS: True}[each.when]
        assert (states[each.name].status is not StepStatus.SKIPPED) == wanted
    tasks = [step.first_task + n for step in states.values() for n in range(step.task_count)]
    assert sorted(tasks) == list(range(len(tasks)))
    any_failed = any(step.status is BAD for step in states.values())
    assert state_of_run(1, steps, states, None).status == ("failed" if any_failed else "succeeded")
    again, _ = play(steps, outcomes, random)
    assert [step.status for step in again.values()] == [step.status for step in states.values()]


@given(workflows(), st.randoms(use_true_random=False), st.integers(0, 6))
def test_a_stop_at_any_moment_ends_the_run(workflow, random, moment):
    states, _ = play(*workflow, random, stop_after=moment)
    assert all(step.finished_at for step in states.values())


@settings(max_examples=200)
@given(workflows(), st.randoms(use_true_random=False))
def test_a_rerun_ends_like_a_whole_run_and_repeats_only_what_it_must(workflow, random):
    steps, outcomes = workflow
    first, _ = play(steps, outcomes, random)
    kept = steps_to_keep(steps, first, 1)
    for name, step in first.items():
        is_clean = all(first[each].status is not BAD for each in before(steps, name))
        assert (name in kept) == (step.status is GOOD and is_clean)
    if any(step.status is BAD for step in first.values()):
        mended = {name: (GOOD, items) for name, (_, items) in outcomes.items()}
        second, started = play(steps, mended, random, known=kept)
        whole, _ = play(steps, mended, random)
        assert not kept.keys() & started
        assert [step.status for step in second.values()] == [step.status for step in whole.values()]
