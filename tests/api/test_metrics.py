from datetime import timedelta

import time_machine

from tests.api.conftest import client_of, metric, status
from tests.helpers import User, refresh

PROFILE = {"method": "GET", "route": "/v1/users/{key}/profile"}


def test_requests_latency_hits_and_misses_are_counted_without_a_key(source):
    User(source / "bob.db").prefers("amicusEnabled", "0")
    client = client_of(source)
    for key in ("ann.db", "ann.db", "ann.db", "bob.db", "nobody.db"):
        status(client, key)
    client.get("/v1/users/ann.db/unknown")
    requests = "amicus_http_requests_total"
    assert [metric(client, requests, **PROFILE, status=s) for s in ("200", "404")] == [4, 1]
    assert metric(client, requests, method="GET", route="-", status="404") == 1
    assert metric(client, "amicus_http_request_duration_seconds_count", **PROFILE) == 5
    results = ("hit", "miss", "empty")
    assert [metric(client, "amicus_profiles_total", result=r) for r in results] == [2, 1, 1]
    assert ".db" not in client.get("/metrics").text


def test_the_age_and_the_failures_of_the_last_run_follow_each_run(source):
    client = client_of(source)
    assert metric(client, "amicus_last_run_age_seconds") is None
    refresh(source)
    assert [metric(client, f"amicus_last_run_{name}") for name in ("users", "failed")] == [3, 0]
    with time_machine.travel(timedelta(hours=2)):
        assert metric(client, "amicus_last_run_age_seconds") // 3600 == 2
        (source / "bob.db").write_text("not SQLite " * 100)
        refresh(source)
        assert metric(client, "amicus_last_run_age_seconds") // 3600 == 0
        assert metric(client, "amicus_last_run_failed") == 1
