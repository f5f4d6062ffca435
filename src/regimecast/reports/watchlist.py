"""The overview page of a watchlist."""

from regimecast.daily.watchlist import STANDINGS, Watchlist
from regimecast.reports.pages import page


def watchlist_page(watchlist: Watchlist) -> str:
    return page(
        "watch/page.html", {}, {"watch.csv": watchlist.to_csv()}, watchlist=watchlist, standings=STANDINGS
    )
