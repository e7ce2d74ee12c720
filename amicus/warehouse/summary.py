"""Where the last run left the files."""

from amicus.warehouse.manifest import Manifest, Visits

_MOST_LOST = 0.10  # Of the fleet, between two runs.


class Summary:
    """Its lists and mappings are by `user_key`, in order."""

    def __init__(self, manifest: Manifest, visits: Visits, users_before: int) -> None:
        visits = {key: visits[key] for key in sorted(visits) if key in manifest}
        self.other_databases = [k for k, f in manifest.items() if f.status == "other_database"]
        self.users = len(manifest) - len(self.other_databases)
        self.shrank_from = users_before if self.users < users_before * (1 - _MOST_LOST) else None
        self.read = sum(visit.was_read for visit in visits.values())
        self.opened = sum(visit.was_opened for visit in visits.values())
        self.notes = {key: visit.note for key, visit in visits.items() if visit.note}

        written = {key: visit.written.split() for key, visit in visits.items() if visit.written}
        self.written = {k: names for k, names in written.items() if manifest[k].status == "user"}
        self.cleared = [key for key in written if manifest[key].status == "opted_out"]

        self.failed = {key: visit.error for key, visit in visits.items() if visit.error}
        failed = self.failed.items()
        self.unreadable = {k: cause for k, cause in failed if manifest[k].status == "unreadable"}
        self.unwritable = {k: cause for k, cause in failed if k not in self.unreadable}

        outcomes = {key: visit.outcome for key, visit in visits.items()}
        self.deferred = {k: why for k, why in outcomes.items() if why in ("in_use", "changed")}
        self.for_another_time = [key for key, why in outcomes.items() if why == "other_time"]
        self.opted_out = [
            key
            for key, file in manifest.items()
            if file.status == "opted_out" and key not in self.failed and key not in self.deferred
        ]
        self.has_only_failures = 0 < len(self.failed) == self.users - len(self.opted_out)

    def unchanged(self, written: int) -> int:
        return self.users - written - len(self.failed) - len(self.deferred) - len(self.opted_out)
