import pytest

from tests.safety import kills


@pytest.mark.parametrize("scene", kills.SCENES)
@pytest.mark.slow
def test_a_killed_worker_leaves_all_old_or_all_new_and_the_next_run_finishes(tmp_path, scene):
    tally = kills.kill_workers(tmp_path, scene, 11)

    assert tally.left.keys() == {"old", "new"}
    assert tally.landed.keys() >= {"write-back", "commit", "close"}
    assert ("checkpoint" in tally.landed) == (scene is not kills.rollback_journal)  # It has no WAL.
    assert ("migration" in tally.landed) == (scene is not kills.later_run)
    assert tally.mended == 11


def test_the_kills_catch_a_write_back_made_of_two_transactions(tmp_path):
    # Two from each of the four stages, and so one before each COMMIT, whatever the seed.
    tally = kills.kill_workers(tmp_path, kills.later_run, 8, atomic=False, kind="statement")

    assert tally.left["mixed"]
