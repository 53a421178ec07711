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
