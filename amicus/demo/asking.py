"""People who ask Amicus by habit, and the few of them who meet a monthly quota."""

from collections import Counter
from datetime import UTC, datetime
from random import Random

from amicus.demo.history import DAY, History

# By user number: queries a day, and the quota of their plan. The default sample has one person
# at and one near each quota.
_SCRIPTED = {5: (19, 300), 8: (8.8, 300), 14: (90, 1_500), 19: (44, 1_500)}
_HEAVY_SHARE = 0.02


def ask_by_habit(rng: Random, history: History, number: int, keenness: float, now: int) -> None:
    if number in _SCRIPTED:
        _ask(rng, history, now, rng.randint(120, 300), 0, 1, *_SCRIPTED[number])
    elif rng.random() < _HEAVY_SHARE:
        pace, quota = rng.choice(list(_SCRIPTED.values()))
        _ask(rng, history, now, rng.randint(20, 330), 0, 1, pace * rng.uniform(0.6, 1.1), quota)
    elif rng.random() < 0.25 + 0.5 * keenness:
        # More began lately than long ago, and many stop within weeks.
        began = int(rng.triangular(0, 420, 0))
        stopped = max(began - int(rng.lognormvariate(3.7, 1.6)), 0)
        _ask(rng, history, now, began, stopped, rng.uniform(0.1, 0.4), rng.uniform(2, 7), 300)


def _ask(
    rng: Random,
    history: History,
    now: int,
    began: int,
    stopped: int,
    share_of_days: float,
    pace: float,
    quota: int,
) -> None:
    """`began` and `stopped` are days before `now`. The app refuses queries past the quota."""
    used = Counter[str]()
    for day, queries in history.queries.items():
        used[day[:7]] += queries
    for at in range(now - began * DAY, now - stopped * DAY + 1, DAY):
        if rng.random() < share_of_days:
            month = datetime.fromtimestamp(at, UTC).isoformat()[:7]
            if (queries := min(round(pace * rng.uniform(0.6, 1.4)), quota - used[month])) > 0:
                history.ask(at, queries)
                used[month] += queries
