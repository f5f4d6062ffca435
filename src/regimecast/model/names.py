"""What a model's regimes are called."""

from regimecast.model.emissions import Emission
from regimecast.model.settings.fields import Settings

_RANKED_NAMES = {
    1: ("all",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium-low", "medium-high", "high"),
    5: ("very-low", "low", "medium", "high", "very-high"),
}
_MOVE_NAMES = {1: ("all",), 2: ("calm", "turbulent"), 3: ("calm", "unsettled", "turbulent")}


def regime_names(spec: Settings, emission: Emission) -> tuple[str, ...]:
    numbered = tuple(f"regime-{k + 1}" for k in range(spec.regimes))
    return spec.names or _usual_names(spec, emission).get(spec.regimes, numbered)


def _usual_names(spec: Settings, emission: Emission) -> dict[int, tuple[str, ...]]:
    if spec.left_to_right:
        return {}
    if spec.is_joint:
        return _RANKED_NAMES
    # With lags, a level's regimes are kinds of move. An intercept is neither a level nor a kind of move.
    if spec.is_level and spec.follows_its_last_value and emission.is_location_scale:
        return _MOVE_NAMES if spec.order_by in (emission.scale, "auto") else {}
    return _RANKED_NAMES if emission.order_keys else {}


def regime_labels(spec: Settings, emission: Emission) -> dict[str, str]:
    """Give each name as people should read it: "low" says "low volatility" where it is not a low level."""
    names = regime_names(spec, emission)
    measure = {emission.scale: "volatility", "corr": "correlation"}.get(spec.order_by.partition("[")[0])
    is_ranked = spec.regimes > 1 and names == _RANKED_NAMES.get(spec.regimes)
    if is_ranked and measure:
        return {name: f"{name} {measure}" for name in names}
    return {name: name for name in names}
