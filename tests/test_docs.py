"""The manual names all that users can type or receive, and its links lead somewhere."""

import importlib
import pkgutil
import re
from dataclasses import is_dataclass
from itertools import chain
from pathlib import Path

import click
import pytest
from msgspec import Struct

from plotcam.cli.main import COMMANDS
from plotcam.core import protocol
from plotcam.core.protocol import messages, plot_state, reading, rollout, settings, slots, weather
from plotcam.core.protocol.link import Broker
from plotcam.core.protocol.topics import Kind

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# Where each message's keys are listed: a page, and a heading on it.
MESSAGE_SECTIONS = {
    ("mqtt.md", "`reading`"): [reading.Reading],
    ("mqtt.md", "`status`"): [
        messages.Status,
        messages.Health,
        messages.Rollout,
        messages.SettingsReport,
        slots.Schedule,
    ],
    ("mqtt.md", "`want`"): [messages.Want, messages.StreamWant],
    ("mqtt.md", "`request` and `frame`"): [messages.Request, messages.FrameHeader],
    ("mqtt.md", "`weather`"): [weather.Weather, weather.Measurements],
    ("mqtt.md", "`plot`"): [plot_state.PlotState, plot_state.DayState],
    ("mqtt.md", "`alert`"): [messages.Alert],
    ("rollout.md", "On the wire"): [
        rollout.SignedOffer,
        rollout.Offer,
        rollout.Rescoring,
        rollout.ModelFile,
        settings.Settings,
    ],
}


def commands_under(words, command):
    if not isinstance(command, click.Group):
        yield words, command
        return
    for name, child in command.commands.items():
        yield from commands_under(f"{words} {name}", child)


def all_commands():
    for name, entry in COMMANDS.items():
        module = importlib.import_module(f"plotcam.cli.{entry.module}")
        yield from commands_under(f"plotcam {name}", getattr(module, name))


def mentions(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


def sections(text):
    """A page's opening, and then each `##` section with its heading."""
    return re.split(r"^## ", text, flags=re.MULTILINE)


def entry_of(command, pages):
    """The manual on one command: each section that names it, with the opening of its page.

    A page that opens a paragraph with the command, or with its group, is about it throughout.
    """
    found, group = [], command.rpartition(" ")[0]
    for page in pages:
        opening, *others = sections(page)
        if re.search(rf"\n\n *`?({command}\b|{group}`)", opening):
            found.append(page)
        elif naming := [section for section in others if mentions(section, command)]:
            found += [opening, *naming]
    return "\n".join(found)


def test_an_option_of_another_command_does_not_count():
    page = "# Title\n\nAll take --all.\n\n## One\n\nx one --first\n\n## Two\n\nx two --second\n"
    assert re.findall(r"--\w+", entry_of("x one", [page])) == ["--all", "--first"]


@pytest.mark.parametrize("words", dict(all_commands()))
def test_every_option_is_documented_beside_its_command(words):
    options = [p.opts[0] for p in dict(all_commands())[words].params if isinstance(p, click.Option)]
    entry = entry_of(words, [page.read_text("utf-8") for page in PAGES[1:]])
    assert [word for word in [words, *options] if not mentions(entry, word)] == []


def test_every_topic_is_documented():
    opening = sections((ROOT / "docs/mqtt.md").read_text("utf-8"))[0]
    assert [kind for kind in Kind if f"`{kind}`" not in opening] == []


def test_every_key_of_every_message_is_documented_in_its_section():
    missing = []
    for (page, heading), kinds in MESSAGE_SECTIONS.items():
        text = (ROOT / "docs" / page).read_text("utf-8")
        [section] = [one for one in sections(text) if one.startswith(f"{heading}\n")]
        keys = {key for kind in kinds for key in kind.__annotations__} - {"v"}
        missing += [(heading, key) for key in keys if not re.search(f'[`"]{key}[`"]', section)]
    assert missing == []


def test_no_message_escapes_that_check():
    names = [one.name for one in pkgutil.iter_modules(protocol.__path__, f"{protocol.__name__}.")]
    defined = {
        value
        for module in map(importlib.import_module, names)
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
        if issubclass(value, Struct) or is_dataclass(value)
    }
    assert defined - {Broker} == set(chain(*MESSAGE_SECTIONS.values()))


@pytest.mark.parametrize("package", ["hub", "camera"])
def test_the_architecture_lists_each_part_and_no_other(package):
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    [section] = [one for one in sections(text) if one.startswith(f"The {package}\n")]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    parts = {one.name for one in pkgutil.iter_modules([ROOT / "edge/plotcam" / package])}
    assert set(re.findall(r"\w+", first_cells)) == parts


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
