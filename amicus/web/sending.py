"""What the app would send with its next question. Each label about sending is made from this."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from amicus import Profile
from amicus.profile.prose import SectionExplanation
from amicus.store.profile import ProfileStore

# The app's own prose tells these in its own words, and knows nothing of the switches.
_TOLD_BY_THE_APP = ("baseline", "focus", "position")

_LEFT_OUT = {
    "hidden": "Hidden by you",
    "off": "Off",
    "rule_not_met": "Absent: the rule is not met",
    "thin_profile": "Absent: too little study so far",
    "over_budget": "Absent: no room in the profile",
}


@dataclass(frozen=True)
class Sending:
    # The profile on show, an earlier one of ours, or one that the app writes.
    what: Literal["shown", "earlier", "apps_own"]
    stored_until: datetime | None  # When the app drops the stored prose. None if it has already.
    regenerating_is_enough: bool  # The profile on show has the hash that the app looks for.
    ignores_compatibility: bool  # It has that hash although app compatibility is off.

    @classmethod
    def of(cls, store: ProfileStore, profile: Profile, as_of: datetime | None) -> Self:
        until = store.app_keeps_stored_until(as_of)
        what: Literal["shown", "earlier", "apps_own"]
        if until and store.stored_prose() == profile.prose:
            what = "shown"
        else:
            what = "earlier" if until and store.stored_is_ours() else "apps_own"
        has_apps_hash = profile.raw_signals_hash == store.app_hash(as_of)
        return cls(what, until, has_apps_hash, has_apps_hash and not profile.app_compat)

    def label(self, section: SectionExplanation) -> str:
        if self.what == "apps_own" and section.section in _TOLD_BY_THE_APP:
            if section.status == "hidden":
                return "Hidden by you, but the app sends its own version"
            if section.status != "rule_not_met":
                return "The app sends its own version"
        if section.status != "included":
            return _LEFT_OUT[section.status]
        return {"shown": "Sent", "earlier": "In the preview", "apps_own": "Not sent by the app"}[
            self.what
        ]
