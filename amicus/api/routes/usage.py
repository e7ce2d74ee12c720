from amicus import CountedQuery
from amicus.api import answers, models
from amicus.api.failures import documented
from amicus.api.routes.common import AllUsers, Key, router_for_a_user

router = router_for_a_user("/usage", "usage")


@router.get("")
async def get_usage(users: AllUsers, key: Key) -> models.Usage:
    """Give the queries of today and of this month, in UTC, and the use by month."""
    return await users.compute(key, answers.usage)


@router.post("", responses=documented(409, 429))
async def count_query(users: AllUsers, key: Key, body: models.Quota) -> CountedQuery:
    """Count one query, unless the month has reached `monthly_limit`."""
    as_of = users.settings.as_of
    return await users.write(key, lambda db: db.usage.count(body.monthly_limit, as_of))


@router.post("/refund", responses=documented(409))
async def refund_query(users: AllUsers, key: Key, body: models.Refund) -> models.DayUsage:
    """Take back one query of that day. Its count never goes below zero."""
    total = await users.write(key, lambda db: db.usage.refund(body.day))
    return models.DayUsage(day=body.day, query_count=total)
