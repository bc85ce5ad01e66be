import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.rules.merging import Clash, merge

LINES = "one\ntwo\nthree\nfour"


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "both"),
    [
        ({}, {"env": {"A": "1"}}, {"env": {"B": "2"}}, {"env": {"A": "1", "B": "2"}}),
        ({"a": 1, "b": 1}, {"b": 1}, {"a": 1, "b": 2}, {"b": 2}),
        (["x", "y"], ["y", "mine"], ["x", "y", "theirs"], ["y", "mine", "theirs"]),
        (LINES, "1\ntwo\nthree\nfour", "one\n2\nthree\nfour\n5", "1\n2\nthree\nfour\n5"),
        (LINES, "1\ntwo\nthree\n4", "1\ntwo\nfour", "1\ntwo\n4"),
        (LINES, "one\nnew\ntwo\nthree\nfour", "one\n2\nthree\nfour", "one\nnew\n2\nthree\nfour"),
    ],
)
def test_changes_in_different_places_are_both_kept(base, mine, theirs, both):
    assert merge(base, mine, theirs) == (both, [])


def test_each_side_of_a_clash_has_all_that_does_not_clash():
    sides = (LINES, "mine\ntwo\n3\nfour", "theirs\ntwo\nthree\n4")
    both, clashes = merge(*({"script": side} for side in sides))
    assert clashes == [Clash(("script",), "mine\ntwo\n3\n4", "theirs\ntwo\n3\n4")]
    assert both == {"script": clashes[0].mine}


def test_a_removal_clashes_with_a_change_and_a_whole_value_with_any_other():
    assert merge({"a": 1}, {}, {"a": 2}) == ({}, [Clash(("a",), None, 2)])
    sides = ({"args": [1]}, {"args": [1, 2]}, {"args": [3, 1]})
    assert merge(*sides, whole=[("args",)]).clashes == [Clash(("args",), [1, 2], [3, 1])]


@given(*[st.lists(st.sampled_from("abcdefgh"), max_size=6).map("\n".join)] * 3)
def test_no_added_line_is_dropped_without_a_clash(base, mine, theirs):
    both, clashes = merge(base, mine, theirs)
    kept = {
        line for text in (both, *(each.theirs for each in clashes)) for line in text.split("\n")
    }
    assert {*mine.split("\n"), *theirs.split("\n")} - set(base.split("\n")) <= kept


def test_two_edits_of_one_item_clash_but_two_removals_do_not():
    assert merge(["a", "x"], ["b", "x"], ["c", "x"]).clashes == [Clash((), ["b", "x"], ["c", "x"])]
    assert merge(["a", "x"], ["x"], ["c", "x"]).clashes == [Clash((), ["x"], ["c", "x"])]
    assert merge(["a", "x", "y"], ["x"], ["y"]) == ([], [])
