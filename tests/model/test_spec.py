import pytest

import regimecast as rc


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("regims = 3", "unknown key 'regims': did you mean 'regimes'"),
        ("[priors.mu]\nmeen = 1\nsd = 1", "priors.mu: unknown key 'meen': did you mean 'mean'"),
        ("regimes = 11", "regimes: should be less than or equal to 10, not 11"),
        ("regimes = 2.5", "regimes: should be a valid integer"),
        ('transform = "logs"', "transform: should be 'auto', 'log'"),
        ('names = ["a", "a", "b"]', "3 different names"),
        (
            'transform = "log"\npriors.mu = { mean = [1, 2], sd = 1 }',
            "priors.mu.mean must be one number or 3",
        ),
        ("priors.mu = { mean = 1, sd = -1 }", "priors.mu.sd: should be greater than 0"),
        ("regimes 3", "line 1"),
    ],
)
def test_a_faulty_spec_names_its_cause_in_one_line(tmp_path, text, cause):
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(rc.InputError, match=cause) as caught:
        rc.Spec.from_toml(tmp_path / "model.toml")
    assert "\n" not in str(caught.value)


def test_a_spec_is_frozen_and_replace_checks_it():
    spec = rc.Spec(regimes=2)
    assert spec.replace(transform="log") == rc.Spec(regimes=2, transform="log")
    with pytest.raises(ValueError, match="frozen"):
        spec.regimes = 3
    with pytest.raises(rc.InputError, match="regimes"):
        spec.replace(regimes=0)


def test_auto_leaves_the_count_open_until_one_is_given():
    spec = rc.Spec(regimes="auto")
    assert (spec.counts, spec.replace(noise="student-t").counts) == ((1, 2, 3, 4, 5),) * 2
    assert spec.with_regimes(3) == spec.replace(regimes=3) == rc.Spec()
    with pytest.raises(rc.InputError, match="cannot take names"):
        rc.Spec(regimes="auto", names=["a", "b", "c"])


def test_another_count_of_regimes_keeps_the_constraints_or_says_why_it_cannot():
    spec = rc.Spec(transform="level", forbid=[["low", "high"]], fixed={"mu": {"low": 0.0}, "sigma": 1.0})
    assert spec.with_regimes(4) == spec.replace(regimes=4)
    with pytest.raises(rc.InputError, match="with 2 regimes, some regime can never be reached"):
        spec.with_regimes(2)
    assert spec.with_regimes(1) == rc.Spec(regimes=1, transform="level", fixed={"sigma": 1.0})


def test_a_chain_that_is_no_longer_left_to_right_starts_as_usual():
    one_way = rc.Spec(left_to_right=True)
    assert one_way.replace(left_to_right=False) == rc.Spec()
    assert one_way.replace(left_to_right=False, initial="uniform").initial == "uniform"
    assert one_way.replace(regimes=2).initial == "first"


@pytest.mark.parametrize("source", ["driver", "sample:vix", "{folder}/oil.csv"])
def test_a_spec_with_covariates_survives_its_file(source, tmp_path):
    covariate = {"source": source.format(folder=tmp_path), "column": 'a "b"\x7f', "delay_days": 2}
    spec = rc.Spec(mean={"covariates": [covariate]}, transitions={"covariates": ["other"]})
    spec.to_toml(tmp_path / "spec.toml")
    assert rc.Spec.from_toml(tmp_path / "spec.toml") == spec


def test_a_written_spec_still_finds_a_covariate_by_its_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "oil.csv").touch()
    (tmp_path / "models").mkdir()
    rc.Spec(mean={"covariates": ["oil.csv"]}).to_toml("models/first.toml")
    spec = rc.Spec.from_toml("models/first.toml")
    (covariate,) = spec.mean.covariates
    assert (covariate.source, covariate.location) == ("oil.csv", str(tmp_path / "oil.csv"))
    spec.to_toml("second.toml")
    assert rc.Spec.from_toml("second.toml") == spec
