import random

import pytest

from jobs.processes.supervisor.capture import CappedOutput, Masker


def pieces(data, rng):
    cuts = sorted(rng.choices(range(len(data) + 1), k=rng.randint(0, 12)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]


@pytest.mark.parametrize(
    ("secrets", "text", "masked"),
    [
        (["hunter2"], "a hunter2 b hunter2hunter2 hunt", "a *** b ****** hunt"),
        (["abc", "abcdef"], "abcdef abcde", "*** ***de"),
        (["aab"], "aaab", "a***"),
        (["鍵\nkey"], "x鍵\nkeyx", "x***x"),
        (["hunter2\n"], "is hunter2 ok", "is *** ok"),
        (["first line\nsecond line"], "first line second line", "*** ***"),
        (["back\\slash"], "'back\\\\slash'", "'***'"),
        ([""], "plain", "plain"),
    ],
)
def test_masking_does_not_depend_on_how_the_stream_is_split(secrets, text, masked):
    rng = random.Random(text)
    for _ in range(200):
        masker = Masker(secrets)
        fed = [masker.feed(piece) for piece in pieces(text.encode(), rng)]
        assert b"".join([*fed, masker.feed(b"", last=True)]).decode() == masked


def test_text_that_cannot_start_a_secret_is_not_held_back():
    assert Masker(["hunter2"]).feed(b"progress: 10%") == b"progress: 10%"


def test_two_stages_of_capping_keep_head_and_tail_at_their_true_offsets():
    rng = random.Random(1)
    for _ in range(300):
        data = rng.randbytes(rng.randint(0, 200))
        first, second, seen = CappedOutput(40), CappedOutput(40), {}
        parts = pieces(data, rng)
        for number, piece in enumerate(parts, start=1):
            first.add(piece)
            for end, chunk in first.take() if number == len(parts) or rng.random() < 0.4 else ():
                second.add(chunk, end_offset=end)
        for end, chunk in second.take():
            seen.update(enumerate(chunk, start=end - len(chunk)))
        assert all(data[offset] == byte for offset, byte in seen.items())
        assert {*range(len(data))[:20], *range(len(data))[-20:]} <= seen.keys()
