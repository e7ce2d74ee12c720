"""What becomes of a request whose worker hangs, dies or meets a fault."""

import asyncio
import os
import time
from functools import partial

import pytest

from amicus import AmicusError
from amicus.api import workers
from tests.api.conftest import ANN, client_of, refusal, status


@pytest.mark.live
def test_a_worker_that_hangs_or_fails_costs_only_its_own_request(monkeypatch, capfd):
    async def call(pool):
        with pytest.raises(AmicusError, match=r"^internal error: ValueError$"):
            await pool.run(partial(int, "PRIVATE"))
        with monkeypatch.context() as patch, pytest.raises(AmicusError, match="ended with 1"):
            patch.setattr(workers, "WORK_SECONDS", 0.2)
            await pool.run(partial(time.sleep, 600))
        return await pool.run(os.getppid)

    with workers.Workers(1) as pool:
        assert asyncio.run(call(pool)) == os.getpid()
    log = capfd.readouterr().err
    assert "ValueError was raised at" in log and "Timeout" in log and "PRIVATE" not in log


def test_an_extension_that_raises_is_500_for_that_person_alone(source, tmp_path):
    (tmp_path / "fails_on_genesis.py").write_text(
        "from amicus.extend import Extension, Finding, Section\n"
        "def find(facts):\n"
        "    assert facts.signals['recent_chapters'][0]['book_id'] != 'genesis'\n"
        "    return Finding(evidence='none')\n"
        "extension = Extension(sections=[Section(name='ours', rule='never', find=find)])"
    )
    (tmp_path / "rules.toml").write_text('extensions = ["fails_on_genesis:extension"]')
    client = client_of(source, rules=tmp_path / "rules.toml")
    for route in ("profile", "profile/sections"):
        code, message = refusal(client.get(f"{ANN}/{route}"))
        assert code == 500 and "ours" in message
    assert status(client, "bob.db") == 200
