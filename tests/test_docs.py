"""The manual names all that users can type or receive, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import click
import pytest

from plotcam.cli.main import COMMANDS
from plotcam.core.protocol.messages import FrameHeader, Health, Request, Status, StreamWant, Want
from plotcam.core.protocol.reading import Reading
from plotcam.core.protocol.topics import Kind

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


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


def test_every_command_and_option_is_documented():
    missing = []
    for words, command in all_commands():
        options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        missing += [f"{words}: {word}" for word in [words, *options] if not mentions(MANUAL, word)]
    assert missing == []


def test_every_topic_and_key_is_documented():
    page = (ROOT / "docs/mqtt.md").read_text("utf-8")
    messages = Reading, Status, Health, Want, StreamWant, Request, FrameHeader
    words = {*Kind, *(key for message in messages for key in message.__struct_fields__)}
    assert [word for word in words if not re.search(f'[`"]{word}[`"]', page)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
