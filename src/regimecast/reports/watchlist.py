"""The overview page of a watchlist."""

from regimecast.daily.watchlist import STANDINGS, Watchlist
from regimecast.reports.pages import page


def watchlist_page(watchlist: Watchlist) -> str:
    downloads = {"watch.csv": watchlist.to_csv()}
    return page("watch/page.html", {}, downloads, watchlist=watchlist, standings=STANDINGS)
