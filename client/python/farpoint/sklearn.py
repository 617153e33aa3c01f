"""farpoint's models as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from farpoint._errors import InvalidRequestError
from farpoint._train import train

try:
    from sklearn.utils.validation import validate_data

    _GAPS_ALLOWED = {"ensure_all_finite": "allow-nan"}
    _NAMES_ONLY = {"skip_check_array": True}
except ImportError:  # Before scikit-learn 1.6.

    def validate_data(estimator: Any, X: Any, *, reset: bool) -> None:
        estimator._check_feature_names(X, reset=reset)
        estimator._check_n_features(X, reset=reset)

    _GAPS_ALLOWED = {"force_all_finite": "allow-nan"}
    _NAMES_ONLY = {}

__all__ = ["Classifier", "Detector", "Regressor"]

_Self = TypeVar("_Self", bound="_Estimator")


class _Estimator(BaseEstimator):
    false_alarm_rate: float | None
    options: Mapping[str, Any] | None
    random_state: Any
    threads: int | None

    def answer(self, X: Any, **options: Any) -> pd.DataFrame:
        """All the columns of `Predictor.predict`, the flag among them, given its keywords."""
        check_is_fitted(self)
        defaults: dict[str, Any] = {"allow_missing": True, "threads": self.threads}
        return self.model_.predict(self._table(X, reset=False), **defaults | options)

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame keeps its types. Anything else must be numbers."""
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=np.float64, estimator=self, **_GAPS_ALLOWED)
        validate_data(self, X, reset=reset, **_NAMES_ONLY)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
        return pd.DataFrame(X).set_axis(list(names), axis=1)

    def _train(
        self: _Self, X: Any, y: np.ndarray | None = None, weights: Any = None, **fixed: Any
    ) -> _Self:
        table = self._table(X, reset=True)
        if len(table) == 1:
            raise InvalidRequestError("1 sample is too few to train on")
        options = self.get_params()
        del options["options"], options["random_state"]
        options["progress"] = False
        options["seed"] = self.random_state
        if not isinstance(self.random_state, int | np.integer):
            options["seed"] = check_random_state(self.random_state).randint(2**31)
        if not hasattr(self, "feature_names_in_"):  # No column of an array is an identifier.
            options["features"] = list(table.columns)
        if y is not None:
            check_consistent_length(table, y)
            options.update(target=_unused_name(table, "y"), labels=y)
        if weights is not None:
            options["weight"] = _unused_name(table, "sample_weight")
            table = table.assign(**{options["weight"]: _check_sample_weight(weights, table)})
        self.model_ = train(table, **options | dict(self.options or {}) | fixed)
        return self

    def _answers(self, X: Any, **options: Any) -> pd.DataFrame:
        """An array has no place for a bad row's error, so that is raised."""
        answers = self.answer(X, **options)
        bad = np.flatnonzero(answers["error"] != "")
        if len(bad):
            raise InvalidRequestError(f"row {bad[0]} of X: {answers['error'].iloc[bad[0]]}")
        return answers

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        known = {"check_sample_weights_invariance": "other rows are held out"}
        return {"allow_nan": True, "_xfail_checks": known}


class _Supervised(_Estimator):
    def __init__(
        self,
        *,
        family: str | None = None,
        layers: int | None = None,
        width: int | None = None,
        inducing: int | None = None,
        steps: int | None = None,
        learning_rate: float | None = None,
        memory: int | None = None,
        false_alarm_rate: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.family = family
        self.layers = layers
        self.width = width
        self.inducing = inducing
        self.steps = steps
        self.learning_rate = learning_rate
        self.memory = memory
        self.false_alarm_rate = false_alarm_rate
        self.options = options
        self.random_state = random_state
        self.threads = threads

    def _target(self, y: Any, dtype: Any) -> np.ndarray:
        if y is None:
            name = type(self).__name__
            raise InvalidRequestError(f"{name} requires y to be passed, but the target y is None")
        return np.asarray(
            column_or_1d(check_array(y, dtype=dtype, ensure_2d=False, input_name="y"), warn=True)
        )


class Regressor(RegressorMixin, _Supervised):
    """Predicts one number, with its deviation and a calibrated interval.

    The parameters are keywords of `farpoint.train`, and `options` holds any others. The fitted
    `model_` is a `farpoint.Predictor`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Regressor":
        return self._train(X, self._target(y, np.float64), sample_weight, task="regression")

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean, or the mean and the standard deviation, which includes the noise."""
        answers = self._answers(X)
        mean = np.array(answers["mean"])
        return (mean, np.sqrt(answers["variance"].to_numpy())) if return_std else mean

    def predict_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """For each row, the two ends of an interval that holds this share of targets."""
        return np.array(self._answers(X, interval_level=level)[["lower", "upper"]])


class Classifier(ClassifierMixin, _Supervised):
    """Predicts a class, with calibrated probabilities.

    The parameters are keywords of `farpoint.train`, and `options` holds any others. The fitted
    `model_` is a `farpoint.Predictor`, whose classes are the places in `classes_`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Classifier":
        labels = self._target(y, None)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise InvalidRequestError("y has one class, and a classifier needs two or more")
        return self._train(X, places, sample_weight, task="classification")

    def predict_proba(self, X: Any) -> np.ndarray:
        answers = self._answers(X)
        names = [f"prob_{place}" for place in range(len(self.classes_))]
        shares = answers.reindex(columns=names, fill_value=0.0).to_numpy()
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> np.ndarray:
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])


class Detector(OutlierMixin, _Estimator):
    """Flags rows unlike those that it was fitted to, and `false_alarm_rate` of those like them.

    The rate is 1% by default. By scikit-learn's convention a detector flags some of its own rows,
    so on a small table the default rises until one held-out row is flagged.

    `options` holds other keywords of `farpoint.train`. The fitted `model_` is a guard.
    """

    def __init__(
        self,
        *,
        false_alarm_rate: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.options = options
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> "Detector":
        held_out = self._train(X).model_.summary.calibration_rows
        asked = (self.options or {}).get("false_alarm_rate", self.false_alarm_rate)
        if asked is None and 2 <= held_out < 199:
            self._train(X, false_alarm_rate=2 / (held_out + 1))
        threshold = self.model_.ood_threshold
        if threshold is None:
            del self.model_
            raise InvalidRequestError("no rows were held out to calibrate the flag; give more")
        self.offset_ = -threshold
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus `ood_score`: the lower, the less familiar."""
        return np.asarray(-self._answers(X)["ood_score"].to_numpy())

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for a flagged row."""
        return np.asarray(self.score_samples(X) - self.offset_)

    def predict(self, X: Any) -> np.ndarray:
        """-1 for a flagged row, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)


def _unused_name(table: pd.DataFrame, name: str) -> str:
    while name in table.columns:
        name += "_"
    return name
