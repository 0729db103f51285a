import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fpgafit.boards.cache import UNUSED_SECONDS, cached


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FPGAFIT_CACHE", str(tmp_path))


def write(text):
    return lambda folder: (folder / text).write_text(text)


def names(entry):
    return [file.name for file in entry.iterdir()]


def test_an_entry_is_keyed_by_every_input():
    assert names(cached("kind", ["ab", "c"], write("first"))) == ["first"]
    assert names(cached("kind", ["ab", b"c"], write("again"))) == ["first"]
    assert names(cached("kind", ["a", "bc"], write("other"))) == ["other"]


def test_an_interrupted_build_leaves_nothing_that_is_used():
    def interrupted(folder):
        write("half")(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", ["key"], interrupted)
    assert names(cached("kind", ["key"], write("whole"))) == ["whole"]


def test_runs_at_once_share_one_build():
    builds = []

    def slow(folder):
        builds.append(folder)
        time.sleep(0.2)
        write("whole")(folder)

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: names(cached("kind", ["key"], slow)), range(4)))
    assert (seen, len(builds)) == ([["whole"]] * 4, 1)


def test_only_entries_long_unused_are_dropped():
    used, unused = (cached("kind", [key], write(key)) for key in ("used", "unused"))
    for entry in (used, unused):
        os.utime(entry, (0, time.time() - UNUSED_SECONDS - 60))
    cached("kind", ["used"], write("again"))
    cached("kind", ["new"], write("new"))
    assert (used.exists(), unused.exists()) == (True, False)
