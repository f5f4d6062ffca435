"""Comparing names across languages, cases and punctuation."""

import re
import unicodedata

LONGEST_QUOTE = 40


def plain(name: str) -> str:
    """Lower-case words without accents or punctuation: "<ÚLTIMO_precio>" gives "ultimo precio"."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters).casefold()))


def _any_of(*phrases: str) -> re.Pattern[str]:
    words = [plain(word) for phrase in phrases for word in phrase.split(",")]
    # Chinese and Japanese put no spaces around words.
    return re.compile("|".join(word if word[0] >= "\u3000" else rf"\b{word}\b" for word in words))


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
# Words that turn a price's name into something else's: "Prev Close", "Open Price", "Close Time".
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
    """How surely a column name means the closing price: 0 for not at all, 4 for an adjusted close."""
    words = plain(name)
    if NOT_THE_CLOSE.search(words) or "%" in name:
        return 0
    rank = 3 if CLOSE.search(words) else 2 if LAST.search(words) else 1 if PRICE.search(words) else 0
    return 4 if rank and ADJUSTED.search(words) else rank


def subject(name: str) -> set[str]:
    """What a price column is the price of: {"spx"} for "SPX Adj Close", nothing for "Close (USD)"."""
    words = plain(name)
    for vocabulary in (ADJUSTED, CLOSE, LAST, PRICE, QUALIFIERS):
        words = vocabulary.sub(" ", words)
    return {word for word in words.split() if word.isascii() and word.isalpha() and len(word) > 2}


def listed(names: list[str], most: int = 12, longest: int = LONGEST_QUOTE) -> str:
    """Names for a one-line message."""
    shown = ", ".join(quoted(name, longest) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def quoted(text: object, longest: int = LONGEST_QUOTE) -> str:
    """Someone else's text, made safe and short enough for a one-line message."""
    return repr(str(text) if len(str(text)) <= longest else str(text)[: longest - 3] + "...")
