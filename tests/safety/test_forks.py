"""A preloading web server computes in one process, and serves from its forks."""

import json

import pytest

from tests.helpers import User
from tests.safety import files, scale
from tests.safety.processes import finished, started


@pytest.mark.slow
def test_the_children_of_a_process_that_has_had_a_miss_get_their_profiles_and_exit(reader):
    folder = reader.path.parent
    hiding, broken = (
        User(files.copy(reader.path, folder / f"{n}.db")) for n in ("hiding", "broken")
    )
    broken.sql("ALTER TABLE reading_progress DROP COLUMN completed_at")
    scale.heavy_user(folder / "heavy.db", 3)

    with started(folder, python=("-m", "tests.safety.forking")) as server:
        code, out, err = finished(server)  # A helper that stayed would keep stderr open.

    assert (code, err) == (0, "")
    prose = reader.profile().prose
    assert "Engages deeply" in prose and "Engages deeply" not in hiding.cached()[0]
    assert dict(json.loads(line).popitem() for line in out.splitlines()) == {
        **dict.fromkeys(("parent", "child", "grandchild", "daemon", "parent again"), prose),
        **{f"{name}: exit": 0 for name in ("idle", "child", "grandchild", "daemon")},
        "idle": None,
        "threads": [prose] * 3,
        "explain": 6,
        "hide": hiding.cached()[0],
        "months": ["2026-11", "2026-12"],
        "error": "table reading_progress has no column completed_at",
    }
