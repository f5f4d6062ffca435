"""A spec's fields as the text of a TOML file."""

from pathlib import Path
from typing import Any

import tomli_w

from regimecast.data import public_name
from regimecast.model.regressors import is_relative_path
from regimecast.model.section import Section

_REGRESSIONS = ("mean", "scale", "transitions")


def as_toml(spec: Section, is_public: bool = True) -> str:
    """A public file names no folder of this machine. Any other finds its covariates wherever it is put."""
    fields = spec.model_dump(exclude_none=True, exclude_defaults=True)
    for target in _REGRESSIONS:
        for covariate in fields.get(target, {}).get("covariates", ()):
            if is_public:
                covariate["source"] = public_name(covariate["source"])
                covariate.pop("folder", None)
            else:
                _state_folder(covariate)
    return tomli_w.dumps(fields)


def _state_folder(covariate: dict[str, Any]) -> None:
    """Without a folder, a relative path would count from the spec file's own."""
    if is_relative_path(covariate["source"]) and "folder" not in covariate:
        covariate["folder"] = str(Path.cwd()) if Path(covariate["source"]).is_file() else ""
