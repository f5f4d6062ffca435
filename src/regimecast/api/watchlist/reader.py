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
from regimecast.model.covariates import Covariates

PAUSE_SECONDS = 0.5  # between one download's end and the next from the same service


class Reader:
    def __init__(self) -> None:
        self._ready_at: dict[str, float] = {}
        self._refusals: dict[str, str] = {}
        self._withholding: set[str] = set()  # the services that refused their last request
        self._covariate = cache(lambda source, options: self._paced(data.load, source, options))

    def series(self, spec: Spec, source: str, options: ReadOptions, earlier: Reading | None) -> Reading:
        def read(source: str, options: ReadOptions) -> Reading:
            return (
                reread(partial(read_for, spec), earlier, source)
                if earlier
                else read_for(spec, source, options)
            )

        return self._paced(read, source, options)

    def covariates(self, spec: Spec, earlier: Covariates) -> dict[str, Reading]:
        """By source, as `fit` and `update` take them. Each is read once for the whole list."""
        readings: dict[str, Reading] = {}
        for label, covariate in spec.covariates.items():
            if old := earlier.get(label):
                reading = reread(self._covariate, old) if old.source else old
            else:
                reading = self._covariate(covariate.location, ReadOptions(covariate.column))
            if readings.setdefault(covariate.source, reading) is not reading:
                raise InputError("a watchlist cannot take two covariates from one source")
        return readings

    def _paced(
        self, read: Callable[[str, ReadOptions], Reading], source: str, options: ReadOptions
    ) -> Reading:
        service = source.partition(":")[0].lower()
        if service not in SERVICES:
            try:
                return read(source, options)
            except InputError as error:
                raise InputError(explain(error, source)) from None
        if service in self._refusals:
            raise InputError(self._refusals[service])
        time.sleep(max(0, self._ready_at.get(service, 0) - time.monotonic()))
        try:
            reading = read(source, options)
        except (failures.Refused, failures.Withheld) as error:
            if isinstance(error, failures.Refused) or service in self._withholding:
                self._refusals[service] = str(error)
            self._withholding.add(service)
            raise
        else:
            self._withholding.discard(service)
            return reading
        finally:
            self._ready_at[service] = time.monotonic() + PAUSE_SECONDS
