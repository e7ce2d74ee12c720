"""What `/metrics` gives. No label holds a key."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from amicus.settings import Settings
from amicus.warehouse.locating import folder_of
from amicus.warehouse.store import Warehouse

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self, settings: Settings) -> None:
        self.registry = registry = CollectorRegistry()
        self._requests = Counter(
            "amicus_http_requests",
            "Requests that were answered.",
            ("method", "route", "status"),
            registry=registry,
        )
        self._latency = Histogram(
            "amicus_http_request_duration_seconds",
            "From a request's arrival to its answer.",
            ("method", "route"),
            buckets=_SECONDS,
            registry=registry,
        )
        self._profiles = Counter(
            "amicus_profiles",
            "Profiles that were given: a hit, a miss, or empty for lack of consent.",
            ("result",),
            registry=registry,
        )
        for result in ("hit", "miss", "empty"):  # A rate needs the zero before the first.
            self._profiles.labels(result)
        registry.register(_LastRun(settings))
        ProcessCollector(registry=registry)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._latency.labels(method, route).observe(seconds)

    def count_profile(self, result: str) -> None:
        self._profiles.labels(result).inc()


class _LastRun(Collector):
    """It gives nothing until the source has had a run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._counted: tuple[object, dict[str, int]] = None, {}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        warehouse = Warehouse(folder_of(self._settings))
        if not (began := warehouse.metadata.read_at):
            return
        about = "Since the last run began to read the source."
        yield GaugeMetricFamily("amicus_last_run_age_seconds", about, time.time() - began)
        for name, count in self._counts(warehouse).items():
            about = f"How many of the last run's files were counted as {name}."
            yield GaugeMetricFamily(f"amicus_last_run_{name}", about, count)

    def _counts(self, warehouse: Warehouse) -> dict[str, int]:
        """The summary has a row for each person, so it is read only when a run has changed it."""
        metadata, counts = self._counted
        if metadata != warehouse.metadata:
            summary = warehouse.summary()
            failed, deferred = len(summary.failed), len(summary.deferred)
            counts = {"users": summary.users, "failed": failed, "deferred": deferred}
            self._counted = warehouse.metadata, counts
        return counts
