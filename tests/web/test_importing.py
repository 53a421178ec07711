"""The set-up page's imports, their receipts, and undoing them."""

import re

from plotcam.hub.db.plots import layout
from plotcam.hub.imports.receipt import receipts
from plotcam.hub.trial.seasons import season_names
from tests.support.pages import lay_out, text_of
from tests.support.trial import exported


def upload(client, what, content, **form):
    return client.post(f"/setup/{what}", files={"file": ("my <b>.csv", content)}, data=form)


def answer(client, page, choice):
    return client.post(re.search(rf'action="(/setup/waiting/[^"]+/{choice})"', page.text)[1])


def genotypes(store):
    return [plot.genotype for plot in layout(store)]


def test_the_page_shows_the_commands_receipt_and_undoes_it(client, store):
    said = text_of(upload(client, "layout", "plot,line,notes\n1,Ash,wet\n", plot=""))
    [receipt] = receipts(store)
    assert " ".join(" ".join(line).strip() for line in receipt.lines()) in said
    assert "1. plots from my <b>.csv" in said
    assert "Undid import 1." in text_of(client.post("/setup/imports/1/undo"))
    assert layout(store) == []


def test_what_overwrites_waits_until_it_is_accepted(client, store):
    lay_out(store, "plot,line\n1,Ash\n2,Elm\n")
    page = upload(client, "layout", "plot,line\n1,Oak\n", replace="on")
    assert "plot 1: genotype Ash → Oak plot 2: removed" in text_of(page)
    assert "Nothing was imported." in text_of(answer(client, page, "cancel"))
    assert "no longer waiting" in text_of(answer(client, page, "accept"), 400)
    assert genotypes(store) == ["Ash", "Elm"]
    answer(client, upload(client, "layout", "plot,line\n1,Oak\n", replace="on"), "accept")
    assert genotypes(store) == ["Oak"]


def test_a_receipt_that_has_gone_out_of_date_is_shown_again(client, store):
    page = upload(client, "layout", "plot,line\n1,Oak\n", dry_run="true")
    lay_out(store, "plot,line\n1,Ash\n")
    page = answer(client, page, "accept")
    assert "Ash → Oak" in text_of(page)
    assert genotypes(store) == ["Ash"]
    answer(client, page, "accept")
    assert genotypes(store) == ["Oak"]


def test_a_layout_takes_every_option_of_the_command(client, store):
    content = "Ort;Sort;row;col\nNorth;Ash;1;2\n"
    assert "Name it under “More options”" in text_of(upload(client, "layout", content), 400)
    upload(
        client, "layout", content, site="Ort", genotype="Sort", id_from_place="on", season="2027"
    )
    assert [(one.id, one.site, one.genotype) for one in layout(store)] == [("1-2", "North", "Ash")]
    assert season_names(store)[-1] == "2027"


def test_ratings_are_imported_on_their_scale(client, store, trial):
    options = {"scale": "1-9", "at": "2026-08-10 13:15", "unnamed_rater": "Bo", "intent": ""}
    for kind, what, rating in [("wilt", "ratings", 2), ("idc", "idc", 3)]:
        upload(client, "ratings", "plot,Note\n1,5\n", kind=kind, rating="Note", **options)
        assert [(row["rating"], row["rater"]) for row in exported(store, what)] == [(rating, "Bo")]
    said = text_of(upload(client, "ratings", "plot,wilt\n99,5\n", kind="wilt", **options))
    assert "not all of it" in said
    assert "plot 99 has no scored frame" in said
