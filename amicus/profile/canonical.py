"""The signals as canonical JSON (RFC 8785), and their hash.

With sorted keys, orjson differs from the RFC only in how it spells floats, and in the order of keys
beyond U+FFFF. Both occur in the two distributions alone, so those are arranged here.
"""

import hashlib
from decimal import Decimal

import orjson

from amicus.profile.signals import Signals


def canonical(signals: Signals) -> str:
    distributions = {
        "genre_distribution": _distribution(signals["genre_distribution"]),
        "tradition_distribution": _distribution(signals["tradition_distribution"]),
    }
    return orjson.dumps({**signals, **distributions}, option=orjson.OPT_SORT_KEYS).decode()


def hash_of(canonical_json: str) -> str:
    return hashlib.sha256(canonical_json.encode()).hexdigest()


def _distribution(shares: dict[str, float]) -> orjson.Fragment:
    names = sorted(shares, key=lambda name: name.encode("utf-16-be"))
    return orjson.Fragment(orjson.dumps({name: _share(shares[name]) for name in names}))


def _share(share: float) -> float | orjson.Fragment:
    """A number from 0 to 1 as JavaScript spells it: `1`, `0.25`, `0.000001` and `1e-7`."""
    if share in (0, 1):
        return int(share)
    if share >= 1e-4:  # All agree on these.
        return share
    return orjson.Fragment(format(Decimal(repr(share)), "f" if share >= 1e-6 else "e"))
