"""farpoint.sklearn, by scikit-learn's own checks and in its tools."""

import inspect

import joblib
import numpy as np
import pytest
from orders import TINY, orders
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from farpoint.sklearn import Classifier, Detector, Regressor


# pytest-xdist cannot pass on a warning of a package that only its workers have.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [Regressor(**TINY), Classifier(**TINY), Detector()],
    ids=lambda estimator: type(estimator).__name__,
)
def test_it_passes_the_checks_of_scikit_learn(estimator):
    # Rows are held out one by one, so a row of weight 2 is not quite two rows.
    known = {"check_sample_weight_equivalence_on_dense_data": "held-out rows differ"}
    current = "expected_failed_checks" in inspect.signature(check_estimator).parameters
    check_estimator(estimator, **{"expected_failed_checks": known} if current else {})


def test_a_regressor_takes_typed_columns_and_gives_its_doubt(tmp_path):
    train, test = orders(1500, 0), orders(1000, 1)
    cost, truth = train.pop("cost"), test.pop("cost")
    joblib.dump(Regressor(**TINY).fit(train, cost), tmp_path / "model")
    model = joblib.load(tmp_path / "model")
    assert list(model.feature_names_in_) == list(train.columns)
    mean, deviation = model.predict(test, return_std=True)
    assert np.std((truth - mean) / deviation) == pytest.approx(1, abs=0.3)
    lower, upper = model.predict_interval(test, level=0.8).T
    assert np.mean((lower <= truth) & (truth <= upper)) == pytest.approx(0.8, abs=0.08)
    assert model.answer(test.assign(weight=50)).is_ood.all()
    with pytest.raises(ValueError, match='row 0 of X: column "weight" holds "heavy"'):
        model.predict(test.assign(weight="heavy"))


def test_a_classifier_works_in_a_pipeline_on_several_processes():
    x = np.random.default_rng(0).normal(size=(600, 2))
    labels = np.array(["NA", "b", "c"])[np.digitize(x[:, 0], [-0.5, 0.5])]
    pipeline = make_pipeline(StandardScaler(), Classifier(**TINY))
    assert cross_val_score(pipeline, x, labels, cv=2, n_jobs=2).min() > 0.85


def test_sample_weights_move_the_fit():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    odd = np.arange(1000) % 2
    weights = 1 + 8 * odd
    assert Regressor(**TINY).fit(x, odd, weights).predict(x).mean() == pytest.approx(0.9, abs=0.05)
    chances = Classifier(**TINY).fit(x, odd, sample_weight=weights).predict_proba(x)
    assert chances[:, 1].mean() == pytest.approx(0.9, abs=0.05)


def test_a_detector_flags_what_its_model_does():
    random = np.random.default_rng(0)
    detector = Detector(false_alarm_rate=0.05).fit(random.normal(size=(2000, 3)))
    x = np.vstack([random.normal(size=(2000, 3)), random.normal(4, 1, size=(200, 3))])
    flagged = detector.predict(x) == -1
    assert list(flagged) == list(detector.answer(x).is_ood)
    assert flagged[:2000].mean() == pytest.approx(0.05, abs=0.03)
    assert roc_auc_score(np.arange(2200) < 2000, detector.score_samples(x)) > 0.99
