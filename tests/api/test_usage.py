"""Counting queries over HTTP."""

import asyncio
from collections import Counter

import httpx2

from amicus.api import turns
from tests.api.conftest import ANN, BEARER, app_of, client_of, refusal
from tests.other_program import other_program

USAGE = f"{ANN}/usage"
LIMIT = {"monthly_limit": 20}


def async_client_of(*args):
    transport = httpx2.ASGITransport(app_of(*args))
    return httpx2.AsyncClient(transport=transport, base_url="http://localhost", headers=BEARER)


def test_of_32_callers_at_once_exactly_20_pass_a_limit_of_20(source):
    async def count_together():
        async with async_client_of(source, "2027-01-05") as client:
            return await asyncio.gather(*(client.post(USAGE, json=LIMIT) for _ in range(32)))

    answers = asyncio.run(count_together())
    assert Counter(answer.status_code for answer in answers) == {200: 20, 429: 12}
    assert {a.json()["remaining"] for a in answers if a.is_success} == set(range(20))
    assert client_of(source, "2027-01-05").get(USAGE).json()["this_month"] == 20


def test_more_callers_of_a_locked_file_than_threads_hold_up_nobody_else(source, monkeypatch):
    monkeypatch.setattr(turns, "LOCK_SECONDS", 600)
    monkeypatch.setattr(turns, "TURN_SECONDS", 1)

    async def count_beside(app):
        async with async_client_of(source) as client:
            first = asyncio.create_task(client.post(USAGE, json=LIMIT))
            others = [asyncio.create_task(client.post(USAGE, json=LIMIT)) for _ in range(64)]
            assert (await client.post("/v1/users/bob.db/usage", json=LIMIT)).is_success
            busy = 503, "ann.db: busy with earlier requests"
            assert set(map(refusal, await asyncio.gather(*others))) == {busy}
            assert not first.done()
            app("ROLLBACK")
            assert (await first).is_success

    with other_program(source / "ann.db") as app:
        app("BEGIN IMMEDIATE")
        asyncio.run(count_beside(app))


def test_a_refund_makes_room_for_a_query_and_stops_at_zero(source):
    client, limit = client_of(source), {"monthly_limit": 2}
    assert client.post(USAGE, json=limit).json() == {"day": "2026-12-20", "remaining": 0}
    full = 429, "the quota for 2026-12 is used up: 2 of 2 queries"
    assert refusal(client.post(USAGE, json=limit)) == full
    refunds = (client.post(f"{USAGE}/refund", json={"day": "2026-12-20"}) for _ in range(3))
    assert [refund.json()["query_count"] for refund in refunds] == [1, 0, 0]
    assert client.post(USAGE, json=limit).json()["remaining"] == 1
