"""Reading many sources from one process, at a pace that the services accept."""

import time
from collections.abc import Callable
from functools import cache, partial

from regimecast import data
from regimecast.api.inputs import read_for
from regimecast.api.rereading import reread
from regimecast.daily.watchlist import explain
from regimecast.data import SERVICES, Reading, ReadOptions
from regimecast.data.sources import failures
from regimecast.errors import InputError
from regimecast.model import Spec
from regimecast.model.resolving.covariates import Covariates

PAUSE_SECONDS = 0.5  # between one download's end and the next from the same service

type Read = Callable[[str, ReadOptions], Reading]


class Reader:
    """A reader that pauses between downloads, and stops asking a service that has refused."""

    def __init__(self) -> None:
        self._ready_at: dict[str, float] = {}
        self._refusals: dict[str, InputError] = {}  # of the services that are asked no more
        self._withholding: set[str] = set()  # the services that refused their last request
        self._read_covariate = cache(partial(self._read, data.load))

    def series(self, spec: Spec, source: str, options: ReadOptions, earlier: Reading | None) -> Reading:
        """Read a new series with `options`, or a known one as its `earlier` reading was read."""

        def read(source: str, options: ReadOptions) -> Reading:
            if earlier:
                return reread(partial(read_for, spec), earlier, source)
            return read_for(spec, source, options)

        return self._read(read, source, options)

    def covariates(self, spec: Spec, earlier: Covariates) -> dict[str, Reading]:
        """Return the covariates by source, as `fit` and `update` take them. Each is read once for a list."""
        readings: dict[str, Reading] = {}
        for label, covariate in spec.covariates.items():
            held = earlier.get(label)
            if held is None:
                reading = self._read_covariate(covariate.location, ReadOptions(covariate.column))
            elif held.source:
                reading = reread(self._read_covariate, held)
            else:
                reading = held
            if covariate.source in readings and readings[covariate.source] is not reading:
                raise InputError("a watchlist cannot take two covariates from one source")
            readings[covariate.source] = reading
        return readings

    def _read(self, read: Read, source: str, options: ReadOptions) -> Reading:
        service = source.partition(":")[0].lower()
        if service in SERVICES:
            return self._download(read, service, source, options)
        try:
            return read(source, options)
        except InputError as error:
            raise InputError(explain(error, source)) from None

    def _download(self, read: Read, service: str, source: str, options: ReadOptions) -> Reading:
        if service in self._refusals:
            raise InputError(*self._refusals[service].args)
        wait_seconds = self._ready_at.get(service, 0) - time.monotonic()
        time.sleep(max(0, wait_seconds))
        try:
            reading = read(source, options)
        except (failures.Refused, failures.SymbolRefused) as error:
            # One symbol may be withheld alone, but two in a row mean that the service refuses us.
            if isinstance(error, failures.Refused) or service in self._withholding:
                self._refusals[service] = error
            self._withholding.add(service)
            raise
        finally:
            self._ready_at[service] = time.monotonic() + PAUSE_SECONDS
        self._withholding.discard(service)
        return reading
