"""Counting queries over HTTP."""

import asyncio
from collections import Counter

import httpx2

from tests.api.conftest import ANN, BEARER, app_of, client_of, refusal

USAGE = f"{ANN}/usage"


def test_of_32_callers_at_once_exactly_20_pass_a_limit_of_20(source):
    async def count_together():
        transport = httpx2.ASGITransport(app_of(source, "2027-01-05"))
        async with httpx2.AsyncClient(transport=transport, headers=BEARER) as client:
            url, body = f"http://localhost{USAGE}", {"monthly_limit": 20}
            return await asyncio.gather(*(client.post(url, json=body) for _ in range(32)))

    answers = asyncio.run(count_together())
    assert Counter(answer.status_code for answer in answers) == {200: 20, 429: 12}
    assert {a.json()["remaining"] for a in answers if a.is_success} == set(range(20))
    assert client_of(source, "2027-01-05").get(USAGE).json()["this_month"] == 20


def test_a_refund_makes_room_for_a_query_and_stops_at_zero(source):
    client, limit = client_of(source), {"monthly_limit": 2}
    assert client.post(USAGE, json=limit).json() == {"day": "2026-12-20", "remaining": 0}
    full = 429, "the quota for 2026-12 is used up: 2 of 2 queries"
    assert refusal(client.post(USAGE, json=limit)) == full
    refunds = (client.post(f"{USAGE}/refund", json={"day": "2026-12-20"}) for _ in range(3))
    assert [refund.json()["query_count"] for refund in refunds] == [1, 0, 0]
    assert client.post(USAGE, json=limit).json()["remaining"] == 1
