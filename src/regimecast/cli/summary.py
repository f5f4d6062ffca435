"""A run's summary, as a few lines in the terminal."""

from typing import Any

from regimecast.cli.output import print_table, say
from regimecast.store.verdict import forecast_failure
from regimecast.wording import chance, in_brief, likeliest, some_of


def print_answer(summary: dict[str, Any]) -> None:
    now = summary["now"]
    value = now["symbol"] or f"{now['value']:.6g}"
    title, series = summary["title"], summary["series"]
    if summary["pooled"] and series:
        title = series[0]["name"]
    elif series:
        value = some_of(
            [
                f"{each['value']:.6g}" + f" (at {each['last_date']})" * (each["last_date"] != now["date"])
                for each in series
            ]
        )
    differs = now.get("filtered_since", now["since"]) != now["since"]
    hindsight = f" with hindsight; by the filter since {now['filtered_since']}" if differs else ""
    say(
        f"{title} at {now['date']}: {value}, regime {now['regime']} "
        f"({chance(now['probabilities'][now['regime']])}), since {now['since']} ({now['lasted']}{hindsight})",
        "bold",
    )
    if now.get("decoded", now["regime"]) != now["regime"]:
        say(f"The likeliest whole path ends in {now['decoded']}, so the call is close.", "yellow")
    for each in series[1:] if summary["pooled"] else ():
        own, regime = each["now"], each["now"]["regime"]
        sure = chance(own["probabilities"][regime])
        say(f"{each['name']} at {own['date']}: {own['value']:.6g}, regime {regime} ({sure})")
    if now["surprising"]:
        model = summary["surprises"]["model"]
        say(f"The latest value was a surprise: {model} gave one so extreme a chance of under 1%.", "yellow")
    if now["drift_alarm"]:
        say("Drift alarm: recent data have stopped fitting the model.", "bold yellow")


def print_summary(summary: dict[str, Any]) -> None:
    print_answer(summary)
    say(f"{summary['observations']:,} observations from {summary['first_date']}, one each {summary['step']}.")
    transforms = dict.fromkeys(each["transform"] for each in summary["series"] or [summary])
    say(f"Transform: {', '.join(transforms)} ({summary['transform_reason']}).")
    if summary["rounding"]:
        say("Many changes are exactly zero, so the model allows for rounding.")
    if summary["time_of_day"]:
        say("The model allows for overnight moves and the time of day.")
    for reason, count in summary["skipped"].items():
        say(f"Skipped {count:,}: {reason}.")
    if counts := summary["regime_counts"]:
        say(f"Number of regimes: {', '.join(f'{count} ({chance(p)})' for count, p in counts.items())}.")
    _print_regimes(summary)
    if summary["series"]:
        _print_series(summary)
    for sentence in summary["contrasts"] + summary.get("effects", []):
        say(sentence)
    for boundary in summary["boundaries"]:
        say(f"{boundary['below']} gives way to {boundary['above']} near {boundary['mean']:.4g}.")
    em = summary["em"]
    method = "EM" if em["method"] == "EM" else "Maximum likelihood"
    ending = "converged" if em["converged"] else "NOT converged"
    say(
        f"{method}: log-likelihood {em['log_likelihood']:.2f}, {ending}; "
        f"its path agrees on {em['viterbi_agreement']:.1%} of steps."
    )
    print_verdict(summary)


def print_verdict(summary: dict[str, Any]) -> None:
    diagnostics = summary["diagnostics"]
    say()
    say(diagnostics["verdict"], "" if diagnostics["ok"] else "bold red")
    for note in diagnostics["notes"]:
        if note not in diagnostics["verdict"]:
            say(f"Note: {note}", "yellow")
    if diagnostics["ok"]:
        print_failure(summary)
    print_sample_notice(summary)


def print_failure(summary: dict[str, Any]) -> None:
    diagnostics = summary["diagnostics"]
    if reason := forecast_failure(summary) if diagnostics["ok"] else diagnostics["verdict"]:
        say(reason, "bold red")


def print_screening(summary: dict[str, Any]) -> None:
    for detail in in_brief([flag["detail"] for flag in summary["screening"]]):
        say(f"Note: {detail}", "yellow")


def print_sample_notice(summary: dict[str, Any]) -> None:
    if summary["sample"]:
        say(summary["sample"], "yellow")


def value_form(summary: dict[str, Any]) -> str:
    """Returns read best as percentages."""
    return "z.2%" if summary["transform"] == "log-return" else ".4g"


def _print_series(summary: dict[str, Any]) -> None:
    def cells(series: dict[str, Any]) -> list[str]:
        is_level = series["transform"] in ("log", "level")
        values = series["profile"]["typical" if is_level else "volatility"]["mean"]
        return [
            series["name"],
            "typical level" if is_level else "volatility",
            *(format(x, value_form(series)) for x in values),
        ]

    print_table(["Series", "Its", *summary["regimes"]], map(cells, summary["series"]))


def _print_regimes(summary: dict[str, Any]) -> None:
    profile = summary["profile"]
    form = value_form(summary)

    def means(quantity: str) -> list[str]:
        return [format(mean, form) for mean in profile[quantity]["mean"]]

    def intervals(quantity: str, form: str) -> list[str]:
        ends = zip(*(profile[quantity][key] for key in ("mean", "lower", "upper")), strict=True)
        return [f"{mean:{form}} ({lower:{form}} to {upper:{form}})" for mean, lower, upper in ends]

    columns = {
        "Regime": summary["regimes"],
        "Now (filtered)": [chance(p) for p in summary["now"]["probabilities"].values()],
    }
    if symbols := summary["coords"].get("symbol"):
        columns["Likeliest symbols"] = [likeliest(symbols, row) for row in summary["symbol_chances"]]
    else:
        columns[f"Typical {summary['series'][0]['name']}" if summary["series"] else "Typical"] = means(
            "typical"
        )
        columns["Usual range"] = list(map("{} to {}".format, means("usual_low"), means("usual_high")))
    if "duration" in profile:
        columns[f"Lasts, {summary['step']}s"] = intervals("duration", ".0f")
        columns["Long-run share"] = intervals("share", ".0%")
    print_table(list(columns), zip(*columns.values(), strict=True))
    say(f"Intervals hold 90% of the {'bagged' if summary['uncertainty'] == 'bagged' else 'exact'} posterior.")
