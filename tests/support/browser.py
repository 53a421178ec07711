"""What the browser tests share."""

PASSWORD = "drought 2026"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}

FAULTS = """() => {
    const shown = (selector) => [...document.querySelectorAll(selector)]
        .filter((one) => one.checkVisibility() && !one.matches(".unseen"));
    const name = (one) => one.ariaLabel || one.labels?.length || one.textContent.trim();
    const isSmall = (one) => one.getBoundingClientRect().height < 43.5;
    return [
        ...document.documentElement.scrollWidth > screen.width ? ["scrolls sideways"] : [],
        ...document.querySelectorAll("h1").length === 1 ? [] : ["needs one h1"],
        ...shown("a, button, input, select").filter((one) => !name(one)),
        ...shown("button, .button, select, summary, nav a").filter(isSmall),
        ...shown("img").filter((one) => !one.alt),
    ].map((fault) => fault.outerHTML ?? fault);
}"""


def sign_in(page):
    page.get_by_label("password").fill(PASSWORD)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def double_tap(button):
    """On the screen, as a thumb does: the second tap lands on whatever is there by then."""
    button.scroll_into_view_if_needed()
    box, page = button.bounding_box(), button.page
    tap = f"() => document.elementFromPoint({box['x'] + 10}, {box['y'] + 10}).click()"
    page.evaluate(
        f"async () => {{ ({tap})(); await new Promise(go => setTimeout(go, 200)); ({tap})() }}"
    )


def lose_one_reply(page, url):
    """The hub does what it is asked, but the browser never hears of it."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(url, lose, times=1)
