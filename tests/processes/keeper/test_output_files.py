import random

from jobs.processes.keeper.output_files import OutputWriter, read_output
from jobs.processes.supervisor.capture import CappedOutput


def test_the_files_stay_small_and_always_hold_the_head_and_the_tail(tmp_path):
    chance, cap = random.Random(1), 1000
    capped, writer, printed = CappedOutput(cap), OutputWriter(tmp_path, cap), b""
    for _ in range(300):
        for _ in range(chance.choice([1, 1, 1, 9])):
            printed += (data := chance.randbytes(chance.randint(1, 200)))
            capped.add(data)
        for end_offset, data in capped.take():
            writer.add(end_offset, data)
        writer.write()

        after = chance.choice([0, chance.randrange(len(printed))])
        found = set()
        for end, data in read_output(tmp_path, after=after):
            assert data == printed[end - len(data) : end]
            found |= set(range(end - len(data), end))
        wanted = [at for at in range(after, len(printed)) if at < 500 or at >= len(printed) - 500]
        assert found >= set(wanted)
        assert min(found) >= after
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 3 * cap
