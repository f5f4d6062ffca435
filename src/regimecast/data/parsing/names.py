"""Comparing names across languages, cases and punctuation."""

import re
import unicodedata

LONGEST_QUOTE = 40
MOST_LISTED = 12

# These say how surely a column's name means the closing price.
PRICE_RANK = 1
LAST_RANK = 2
CLOSE_RANK = 3
ADJUSTED_RANK = 4

_FIRST_CJK_CHARACTER = "\u3000"


def plain(name: str) -> str:
    """Reduce a name to lower-case words without accents: "<ÚLTIMO_precio>" gives "ultimo precio"."""
    decomposed = unicodedata.normalize("NFKD", name)
    unaccented = "".join(character for character in decomposed if not unicodedata.combining(character))
    lower_case = unicodedata.normalize("NFC", unaccented).casefold()
    return " ".join(re.findall(r"[^\W_]+", lower_case))


def _any_of(*word_lists: str) -> re.Pattern[str]:
    """Compile a pattern that finds any word of these comma-separated lists in a plain name."""
    patterns = []
    for spelling in ",".join(word_lists).split(","):
        word = plain(spelling)
        if word[0] >= _FIRST_CJK_CHARACTER:  # Chinese and Japanese put no spaces around words.
            patterns.append(word)
        else:
            patterns.append(rf"\b{word}\b")
    return re.compile("|".join(patterns))


DATE = _any_of(
    "date,dates,datetime,timestamp,time,day,week,month,quarter,year,period,tradedate,caldt,dt,ts,ds,unix",
    "epoch,yyyymmdd,dtyyyymmdd,datum,fecha,data,dato,jour,tag,tarih,päivämäärä,tanggal,ngày,дата,تاريخ",
    "日期,日付,年月日,날짜,일자",
)
TIME = _any_of("time,hour,hhmmss,timehhmmss,zeit,uhrzeit,hora,heure,ora,czas,tijd,время,时间,時刻")
ADJUSTED = _any_of(
    "adj,adjusted,adjclose,adjustedclose,ajustado,ajusté,bereinigt,bereinigter,aggiustata,調整後,复权"
)
CLOSE = _any_of(
    "close,closing,closeprice,adjclose,adjustedclose,schluss,schlusskurs,cierre,clôture,fermeture,chiusura",
    "fechamento,fecho,zamknięcie,slot,slotkoers,slutkurs,stängning,sluttkurs,lukkekurs,päätös,záró,závěr",
    "kapanış,penutupan,закрытие,закрытия,κλείσιμο,إغلاق,收盘,收盤,收市,終値,종가",  # noqa: RUF001
)
LAST = _any_of(
    "last,lastprice,settle,settlement,último,dernier,zuletzt,letzter,ostatnio,laatste,senaste,şimdi,terakhir"
)
PRICE = _any_of(
    "price,prc,nav,value,level,kurs,koers,cours,prix,precio,preço,prezzo,preis,cena,valor,valeur,valore,wert",
    "цена,курс,价格,価格,가격",
)
# These words turn a price's name into something else's: "Prev Close", "Open Price", "Close Time".
NOT_THE_CLOSE = _any_of(
    "open,opening,high,low,prev,previous,prior,unadjusted,time,date,change,chg,return,returns,volume,size",
    "qty,quantity,traded value,market value,factor,pre,preclose,prevclose,yesterday,vortag,昨收,前收,前日",
)
QUALIFIERS = _any_of("usd,eur,gbp,gbx,jpy,chf,inr,index,official,daily,mid,spot,net,traded,per,share")
TICKER = _any_of("ticker,symbol,tic,permno,code,isin,cusip,ric,sym,name,security,instrument,asset,stock,id")
BOOKKEEPING = _any_of("volume,volumen,wolumen,tickvol,open interest,openint,dividends,splits,id,row,permno")


def is_date_name(name: str) -> bool:
    return bool(DATE.search(plain(name)))


def closeness(name: str) -> int:
    """Rank how surely a column's name means the closing price, from 0 (not at all) to `ADJUSTED_RANK`."""
    words = plain(name)
    if NOT_THE_CLOSE.search(words) or "%" in name:
        return 0
    if CLOSE.search(words):
        rank = CLOSE_RANK
    elif LAST.search(words):
        rank = LAST_RANK
    elif PRICE.search(words):
        rank = PRICE_RANK
    else:
        return 0
    return ADJUSTED_RANK if ADJUSTED.search(words) else rank


def instrument_words(name: str) -> set[str]:
    """Return the words that say whose price a column is: "spx" in "SPX Adj Close", none in "Close (USD)"."""
    words = plain(name)
    for vocabulary in (ADJUSTED, CLOSE, LAST, PRICE, QUALIFIERS):
        words = vocabulary.sub(" ", words)
    return {word for word in words.split() if word.isascii() and word.isalpha() and len(word) > 2}


def listed(names: list[str], most: int = MOST_LISTED, longest: int = LONGEST_QUOTE) -> str:
    """List the first few names, in quotes, for a one-line message."""
    shown = ", ".join(quoted(name, longest) for name in names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most} more"


def quoted(text: object, longest: int = LONGEST_QUOTE) -> str:
    """Quote text from outside, escaped and shortened to fit a one-line message."""
    shown = str(text)
    if len(shown) > longest:
        shown = shown[: longest - 3] + "..."
    return repr(shown)
