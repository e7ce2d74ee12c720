"""Finding the parts of the page, and interfering with its requests."""

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 700}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def titles(page):
    return page.locator("#threads .title")


def messages(page):
    return page.locator(".message .text")


def heading(page):
    return page.locator("#thread > header h1")


def alerts(page):
    return page.get_by_role("alert")


def waiting(page):
    return page.locator("#outbox li")


def add(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def contents(db, thread_id):
    return [message.content for message in db.chats.list_messages(thread_id)]


def add_threads(app, count):
    """`Thread 0` is the latest."""
    app.execute("BEGIN")
    app.executemany(
        "INSERT INTO amicus_threads (thread_id, title, last_message_at)"
        " VALUES (?1, 'Thread ' || ?1, datetime('2026-01-01', -?1 || ' minutes'))",
        [(number,) for number in range(count)],
    )
    app.execute("COMMIT")


def switch_to(page, title):
    page.locator("#threads a", has_text=title).click()
    expect(heading(page)).to_have_text(title)


def browser_storage(page):
    return page.evaluate("[...Object.values(sessionStorage), ...Object.values(localStorage)]")


def arrived(page, held, count=1):
    """The held requests, once there are `count`. Playwright hands them over only while it waits."""
    for _ in range(500):
        if len(held) >= count:
            return held
        page.wait_for_timeout(20)
    raise AssertionError(f"only {len(held)} of {count} requests were made")


def on_writes(page, handle):
    """Gives `handle` the route of each request that is not a GET."""
    page.route(
        "**/*", lambda route: route.fallback() if route.request.method == "GET" else handle(route)
    )


def lose_answer(route):
    """The server does what was asked, and the page never hears of it."""
    route.fetch()
    route.abort()
