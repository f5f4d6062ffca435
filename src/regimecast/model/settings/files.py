"""A spec's fields as the text of a TOML file."""

from pathlib import Path
from typing import Any

import tomli_w

from regimecast.data import public_name
from regimecast.model.settings.fields import REGRESSION_TARGETS, Settings
from regimecast.model.settings.terms import is_relative_path


def as_toml(spec: Settings, is_public: bool = True) -> str:
    """Write the spec as TOML. A public file names no folder, and any other finds its covariates anywhere."""
    fields = spec.model_dump(exclude_none=True, exclude_defaults=True)
    for target in REGRESSION_TARGETS:
        for covariate in fields.get(target, {}).get("covariates", ()):
            if is_public:
                covariate["source"] = public_name(covariate["source"])
                covariate.pop("folder", None)
            else:
                _state_folder(covariate)
    return tomli_w.dumps(fields)


def _state_folder(covariate: dict[str, Any]) -> None:
    """Add the folder of a relative path, which would otherwise count from the spec file's own."""
    if is_relative_path(covariate["source"]) and "folder" not in covariate:
        covariate["folder"] = str(Path.cwd()) if Path(covariate["source"]).is_file() else ""
