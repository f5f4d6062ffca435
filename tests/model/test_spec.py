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
