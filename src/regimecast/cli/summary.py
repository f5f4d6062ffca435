"""A run's summary, as a few lines in the terminal."""

from collections.abc import Callable
from typing import Any

from regimecast.cli.output import print_table, say
from regimecast.store.verdict import forecast_failure, standing
from regimecast.wording import Unit, chance, in_brief, likeliest, some_of

_QUANTITIES = {
    "typical": "typical level",
    "annual_volatility": "volatility a year",
    "volatility": "volatility a step",
    "usual_high": "top of the usual range",
}


def print_answer(summary: dict[str, Any]) -> None:
    now = summary["now"]
    value = now["symbol"] or f"{now['value']:,.7g}"
    title, series, labels = summary["title"], summary["series"], summary["labels"]
    clock = f" ({summary['clock']})" if summary["clock"] else ""
    if summary["pooled"] and series:
        title = series[0]["name"]
    elif series:
        value = some_of(
            [
                f"{each['value']:,.7g}" + f" (at {each['last_date']})" * (each["last_date"] != now["date"])
                for each in series
            ]
        )
    differs = now["filtered_since"] != now["since"]
    hindsight = f" with hindsight; judged step by step, since {now['filtered_since']}" if differs else ""
    say(
        f"{title} at {now['date']}{clock}: {value}, regime {labels[now['regime']]} "
        f"({chance(now['probabilities'][now['regime']])}), since {now['since']} ({now['lasted']}{hindsight})",
        "bold",
    )
    if now["decoded"] != now["regime"]:
        say(f"The likeliest whole path ends in {labels[now['decoded']]}, so the call is close.", "yellow")
    for each in series[1:] if summary["pooled"] else ():
        own, regime = each["now"], each["now"]["regime"]
        sure = chance(own["probabilities"][regime])
        say(f"{each['name']} at {own['date']}: {own['value']:,.7g}, regime {labels[regime]} ({sure})")
    if now["surprising"]:
        model = summary["surprises"]["model"]
        say(f"The latest value was a surprise: {model} gave one so extreme a chance of under 1%.", "yellow")
    if now["drift_alarm"]:
        say(
            "Drift alarm: recent data have stopped fitting the model, so its odds may be too sure.",
            "bold yellow",
        )


def print_summary(summary: dict[str, Any]) -> None:
    print_answer(summary)
    print_staleness(summary)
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
    for sentence in summary["contrasts"] + summary["effects"]:
        say(sentence)
    for boundary in summary["boundaries"]:
        say(f"{boundary['below']} gives way to {boundary['above']} near {boundary['mean']:.4g}.")
    print_verdict(summary)


def print_verdict(summary: dict[str, Any]) -> None:
    """What bears on the answer comes first, and the detail of the computation last."""
    diagnostics, em = summary["diagnostics"], summary["em"]
    say()
    say(
        diagnostics["model_verdict" if diagnostics["ok"] else "verdict"],
        "" if diagnostics["ok"] else "bold red",
    )
    for note in diagnostics["notes"]:
        if note not in diagnostics["verdict"]:
            say(f"Note: {note}", "yellow")
    if diagnostics["ok"]:
        print_failure(summary)
        method = "EM" if em["method"] == "EM" else "maximum likelihood"
        say(
            f"{diagnostics['sampler_verdict']} A cross-check by {method} (log-likelihood "
            f"{em['log_likelihood']:.2f}) names the same regime on {em['viterbi_agreement']:.1%} of steps.",
            "dim",
        )
    print_sample_notice(summary)


def print_staleness(summary: dict[str, Any]) -> None:
    if (found := standing(summary)).stale and not summary["sample"]:
        say(f"The data end {found.age_days:,} days ago, so this is not today's market.", "yellow")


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


def value_form(summary: dict[str, Any], values: list[float]) -> Callable[[float], str]:
    """One format for forecasts of the first series. A price moves little, so it gets a digit more."""
    return Unit().column(values, 5 if summary["unit"]["name"] == "%" else 4)


def _print_series(summary: dict[str, Any]) -> None:
    def cells(series: dict[str, Any]) -> list[str]:
        profile = series["profile"]
        if series["transform"] in ("log", "level"):
            quantity = "typical"
        else:
            quantity = next(
                name for name in ("annual_volatility", "volatility", "usual_high") if name in profile
            )
        means = profile[quantity]["mean"]
        return [
            series["name"],
            _QUANTITIES[quantity],
            *map(Unit(**series["unit"]).column(means, are_moves=False), means),
        ]

    print_table(["Series", "Measure", *summary["regimes"]], map(cells, summary["series"]))


def _print_regimes(summary: dict[str, Any]) -> None:
    profile, unit = summary["profile"], Unit(**summary["unit"])

    def intervals(quantity: str, form: Callable[[float], str]) -> list[str]:
        ends = zip(*(map(form, profile[quantity][key]) for key in ("mean", "lower", "upper")), strict=True)
        return [mean if lower == upper else f"{mean} ({lower} to {upper})" for mean, lower, upper in ends]

    columns = {
        "Regime": list(summary["labels"].values()),
        "Chance now": [chance(p) for p in summary["now"]["probabilities"].values()],
    }
    if symbols := summary["coords"].get("symbol"):
        columns["Likeliest symbols"] = [likeliest(symbols, row) for row in summary["symbol_chances"]]
    else:
        typical, lows, highs = (profile[name]["mean"] for name in ("typical", "usual_low", "usual_high"))
        is_level = summary["transform"] in ("log", "level")
        form, whose = (
            unit.column(lows + highs, 3 + is_level),
            f" of {summary['series'][0]['name']}" if summary["series"] else "",
        )
        if is_level:
            columns[f"Typical level{whose}"] = list(map(form, typical))
        elif quantity := next(
            (name for name in ("annual_volatility", "volatility") if name in profile), None
        ):
            spread = unit.column(profile[quantity]["mean"], are_moves=False)
            columns[_QUANTITIES[quantity].capitalize() + whose] = intervals(quantity, spread)
        heading = "Usual range" if is_level else f"Usual move in a {summary['step']}"
        columns[heading] = [f"{form(low)} to {form(high)}" for low, high in zip(lows, highs, strict=True)]
    if "duration" in profile:
        columns[f"Lasts, {summary['step']}s"] = intervals("duration", "{:,.0f}".format)
        columns["Long-run share"] = intervals("share", "{:.0%}".format)
    print_table(list(columns), zip(*columns.values(), strict=True))
    usual = "" if symbols else f"Nine {summary['step']}s in ten fall in a regime's usual range. "
    widened = ", widened for how much the regimes depend on the years seen" * (
        summary["uncertainty"] == "bagged"
    )
    say(f"{usual}Brackets hold 90% intervals{widened}.")
