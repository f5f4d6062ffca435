"""`fit.nc` as bytes."""

import threading
from pathlib import Path
from typing import Final

import xarray as xr

from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.store.migrations import MIGRATIONS
from regimecast.store.schema import FORMAT, from_tree, to_tree

_ENGINE: Final = "netcdf4"  # six times as quick as h5netcdf on so many small variables
_DATES = xr.coders.CFDatetimeCoder(time_unit="us")  # as when read; nanoseconds span only 1677 to 2262
_turn = threading.Lock()  # the netCDF library is not thread-safe


def to_bytes(run: Run) -> bytes:
    tree = to_tree(run)
    encoding = {  # checksums turn silent damage into an error
        node.path: {
            name: {"fletcher32": True}
            for name, values in node.to_dataset().variables.items()
            if values.ndim and values.dtype.kind in "bfiuM"
        }
        for node in tree.subtree
    }
    with _turn:
        return bytes(tree.to_netcdf(engine=_ENGINE, encoding=encoding))


def read(path: Path) -> Run:
    try:
        with _turn, xr.open_datatree(path.read_bytes(), engine=_ENGINE, decode_times=_DATES) as opened:
            tree = opened.load()
        if (written := int(tree.attrs["regimecast_format"])) > FORMAT:
            raise InputError(
                f"it has format {written}, and this release reads up to {FORMAT}: upgrade regimecast"
            )
        for earlier in range(written, FORMAT):
            MIGRATIONS[earlier](tree)
        return from_tree(tree)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a run: it has no {path.name}") from None
    except (PermissionError, InputError) as error:  # the latter also for a family that is not registered
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    except MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage under many types
        cause = " ".join(str(error).split())
        raise InputError(
            f"{path} is damaged or was not written by regimecast ({cause}): fit it again"
        ) from error
