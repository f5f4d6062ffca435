import pytest
from support import EVERY_PART, planted_every_part, planted_joint, planted_returns

import regimecast as rc


@pytest.fixture(scope="session")
def sample_fit():
    return rc.fit()


@pytest.fixture(scope="session")
def returns_fit():
    return rc.fit(planted_returns()["value"], forecaster=False)


@pytest.fixture(scope="session")
def parts_fit():
    values, driver, _ = planted_every_part()
    return rc.fit(values[:-5], EVERY_PART, covariates={"driver": driver})


@pytest.fixture(scope="session")
def sample_forecast(sample_fit):
    return sample_fit.with_forecast(21, above=30)


@pytest.fixture(scope="session")
def sample_backtest():
    return rc.backtest("sample:vix", "2018-09-01")


@pytest.fixture(scope="session")
def small_comparison():
    return rc.compare("sample:vix", regimes=[2, 3], start="2018-09-01")


@pytest.fixture(scope="session")
def sample_run(sample_fit, tmp_path_factory):
    """A saved run, for tests that only read it."""
    return sample_fit.save(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def joint_fit():
    """Each series has holidays of its own, and the last ten days are held back."""
    frame = planted_joint()[0][:-10]
    return rc.fit(
        {
            "stock": frame["stock"].drop(frame.index[100::97]),
            "yield": frame["yield"].drop(frame.index[50::89]),
        }
    )
