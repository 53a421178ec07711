"""Putting an IDC rating straight into a hub, with no table or photo to take it from."""

from plotcam.hub.db.outdated import outdate_rankings
from plotcam.hub.db.pictures import keep_picture
from plotcam.hub.db.seasons import season_id
from plotcam.hub.times import epoch


def add_idc_rating(store, plot, rating, *, taken_at=None, photo=None, **others):
    """`others` are columns of `idc_ratings`. Return its id."""
    values = {"plot": plot, "rating": rating, "taken_at": epoch(taken_at), **others}
    values |= {"photo": photo and keep_picture(store, photo), "season_id": season_id(store)}
    marks = ", ".join("?" * len(values))
    query = f"INSERT INTO idc_ratings ({', '.join(values)}) VALUES ({marks}) RETURNING id"
    [(id,)] = store.write(query, [*values.values()])
    outdate_rankings(store)
    return id
