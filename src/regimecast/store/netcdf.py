"""`fit.nc` as bytes."""

import json
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Final

import xarray as xr

from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.store.migrations import MIGRATIONS
from regimecast.store.schema import FORMAT, from_tree, to_tree

_ENGINE: Final = "netcdf4"  # It is six times as quick as h5netcdf on so many small variables.
_DATES = xr.coders.CFDatetimeCoder(time_unit="us")  # Nanoseconds span only the years 1677 to 2262.
_NETCDF_LOCK = threading.Lock()  # The netCDF library is not thread-safe.


def to_bytes(run: Run) -> bytes:
    tree = to_tree(run)
    encoding = {node.path: _checksums(node.to_dataset()) for node in tree.subtree}
    with _NETCDF_LOCK:
        return bytes(tree.to_netcdf(engine=_ENGINE, encoding=encoding))


def _checksums(group: xr.Dataset) -> dict[Hashable, dict[str, bool]]:
    """Ask for a checksum on each array of numbers or dates, which turns silent damage into an error."""
    return {
        name: {"fletcher32": True}
        for name, values in group.variables.items()
        if values.ndim and values.dtype.kind in "bfiuM"
    }


def read(path: Path) -> Run:
    """Read a run of any format up to the current one."""
    tree, file_format = _open(path)
    try:
        if file_format > FORMAT:
            raise InputError(
                f"it has format {file_format}, and this release reads up to {FORMAT}: upgrade regimecast"
            )
        for earlier in range(file_format, FORMAT):
            MIGRATIONS[earlier](tree)
        return from_tree(tree)
    except InputError as error:  # A family that is not registered raises this too.
        raise InputError(f"cannot read {path}: {error}") from None
    except (json.JSONDecodeError, UnicodeError) as error:  # Text has no checksum.
        raise _damaged(path, error) from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"cannot read {path} ({error!r}). Its checksums hold, so it was edited, or this release of "
            "regimecast has a fault: keep the file"
        ) from error


def _open(path: Path) -> tuple[xr.DataTree, int]:
    """Return the file's contents and its format."""
    try:
        with _NETCDF_LOCK, xr.open_datatree(path.read_bytes(), engine=_ENGINE, decode_times=_DATES) as opened:
            tree = opened.load()
        return tree, int(tree.attrs["regimecast_format"])
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a run: it has no {path.name}") from None
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage under many types.
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())
    return InputError(f"{path} is damaged or was not written by regimecast ({cause}): fit it again")
