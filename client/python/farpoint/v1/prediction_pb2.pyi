from farpoint.v1 import schema_pb2 as _schema_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

COLUMN_KIND_COUNT: ColumnKind
COLUMN_KIND_FLAG: ColumnKind
COLUMN_KIND_NUMBER: ColumnKind
COLUMN_KIND_TEXT: ColumnKind
COLUMN_KIND_UNSPECIFIED: ColumnKind
DESCRIPTOR: _descriptor.FileDescriptor

class Blame(_message.Message):
    __slots__ = ["expected", "feature", "share", "value"]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    FEATURE_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    expected: str
    feature: str
    share: float
    value: str
    def __init__(self, feature: _Optional[str] = ..., value: _Optional[str] = ..., expected: _Optional[str] = ..., share: _Optional[float] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ["kind", "name", "numbers", "texts"]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    kind: ColumnKind
    name: str
    numbers: _containers.RepeatedScalarFieldContainer[float]
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., numbers: _Optional[_Iterable[float]] = ..., texts: _Optional[_Iterable[str]] = ..., kind: _Optional[_Union[ColumnKind, str]] = ...) -> None: ...

class FeedbackRequest(_message.Message):
    __slots__ = ["allow_missing", "columns", "model", "packed", "rows", "targets", "version"]
    ALLOW_MISSING_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    allow_missing: bool
    columns: _containers.RepeatedScalarFieldContainer[str]
    model: str
    packed: PackedRows
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    targets: _containers.RepeatedCompositeFieldContainer[Column]
    version: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ..., packed: _Optional[_Union[PackedRows, _Mapping]] = ..., columns: _Optional[_Iterable[str]] = ..., targets: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., allow_missing: bool = ...) -> None: ...

class FeedbackResponse(_message.Message):
    __slots__ = ["errors", "model", "scores", "version"]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    errors: _containers.RepeatedCompositeFieldContainer[RowError]
    model: str
    scores: _containers.RepeatedCompositeFieldContainer[VersionScores]
    version: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., scores: _Optional[_Iterable[_Union[VersionScores, _Mapping]]] = ..., errors: _Optional[_Iterable[_Union[RowError, _Mapping]]] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ["model", "version"]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class GetModelResponse(_message.Message):
    __slots__ = ["logs_rows", "model", "summary", "version", "versions"]
    LOGS_ROWS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    logs_rows: bool
    model: str
    summary: _schema_pb2.ModelSummary
    version: int
    versions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., versions: _Optional[_Iterable[int]] = ..., summary: _Optional[_Union[_schema_pb2.ModelSummary, _Mapping]] = ..., logs_rows: bool = ...) -> None: ...

class InputEffect(_message.Message):
    __slots__ = ["effect", "feature"]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    FEATURE_FIELD_NUMBER: _ClassVar[int]
    effect: float
    feature: str
    def __init__(self, feature: _Optional[str] = ..., effect: _Optional[float] = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ["models"]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[ListedModel]
    def __init__(self, models: _Optional[_Iterable[_Union[ListedModel, _Mapping]]] = ...) -> None: ...

class ListedModel(_message.Message):
    __slots__ = ["default_version", "name", "versions"]
    DEFAULT_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    default_version: int
    name: str
    versions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., default_version: _Optional[int] = ..., versions: _Optional[_Iterable[int]] = ...) -> None: ...

class PackedRows(_message.Message):
    __slots__ = ["columns", "errors", "ids", "values"]
    class ErrorsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: str
        def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    errors: _containers.ScalarMap[int, str]
    ids: _containers.RepeatedScalarFieldContainer[str]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., values: _Optional[_Iterable[float]] = ..., errors: _Optional[_Mapping[int, str]] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ["above", "allow_missing", "columns", "costs", "detail", "explain", "false_alarm_rate", "id_column", "interval_level", "model", "packed", "quantiles", "review_cost", "rows", "sets", "similar", "version", "why"]
    class CostsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_MISSING_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    FALSE_ALARM_RATE_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_LEVEL_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    QUANTILES_FIELD_NUMBER: _ClassVar[int]
    REVIEW_COST_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SETS_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    above: _containers.RepeatedScalarFieldContainer[float]
    allow_missing: bool
    columns: _containers.RepeatedScalarFieldContainer[str]
    costs: _containers.ScalarMap[str, float]
    detail: bool
    explain: int
    false_alarm_rate: float
    id_column: str
    interval_level: float
    model: str
    packed: PackedRows
    quantiles: _containers.RepeatedScalarFieldContainer[float]
    review_cost: float
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    sets: bool
    similar: int
    version: int
    why: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ..., packed: _Optional[_Union[PackedRows, _Mapping]] = ..., columns: _Optional[_Iterable[str]] = ..., false_alarm_rate: _Optional[float] = ..., interval_level: _Optional[float] = ..., detail: bool = ..., explain: _Optional[int] = ..., allow_missing: bool = ..., why: _Optional[int] = ..., similar: _Optional[int] = ..., id_column: _Optional[str] = ..., quantiles: _Optional[_Iterable[float]] = ..., above: _Optional[_Iterable[float]] = ..., sets: bool = ..., costs: _Optional[_Mapping[str, float]] = ..., review_cost: _Optional[float] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ["checksum", "columns", "ids", "model", "predictions", "version"]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    checksum: str
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    ids: _containers.RepeatedScalarFieldContainer[str]
    model: str
    predictions: _containers.RepeatedCompositeFieldContainer[Prediction]
    version: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., checksum: _Optional[str] = ..., predictions: _Optional[_Iterable[_Union[Prediction, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PredictStreamRequest(_message.Message):
    __slots__ = ["request"]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: PredictRequest
    def __init__(self, request: _Optional[_Union[PredictRequest, _Mapping]] = ...) -> None: ...

class PredictStreamResponse(_message.Message):
    __slots__ = ["response"]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    response: PredictResponse
    def __init__(self, response: _Optional[_Union[PredictResponse, _Mapping]] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ["blame", "decision", "detail", "distributional_entropy", "error", "expected_cost", "id", "imputed", "is_ood", "label_set", "lower", "mean", "ood_features", "ood_p_value", "ood_score", "predicted_label", "predictive_entropy", "prob_above", "probabilities", "quantiles", "review", "similar", "upper", "variance", "variance_noise", "variance_nonparametric", "variance_parametric", "variance_propagated", "why"]
    class DetailEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    BLAME_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    DISTRIBUTIONAL_ENTROPY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_COST_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IMPUTED_FIELD_NUMBER: _ClassVar[int]
    IS_OOD_FIELD_NUMBER: _ClassVar[int]
    LABEL_SET_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    OOD_FEATURES_FIELD_NUMBER: _ClassVar[int]
    OOD_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    OOD_SCORE_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_LABEL_FIELD_NUMBER: _ClassVar[int]
    PREDICTIVE_ENTROPY_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    PROB_ABOVE_FIELD_NUMBER: _ClassVar[int]
    QUANTILES_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_NOISE_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_NONPARAMETRIC_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_PARAMETRIC_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_PROPAGATED_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    blame: _containers.RepeatedCompositeFieldContainer[Blame]
    decision: str
    detail: _containers.ScalarMap[str, float]
    distributional_entropy: float
    error: str
    expected_cost: float
    id: str
    imputed: int
    is_ood: bool
    label_set: _containers.RepeatedScalarFieldContainer[str]
    lower: _containers.RepeatedScalarFieldContainer[float]
    mean: _containers.RepeatedScalarFieldContainer[float]
    ood_features: _containers.RepeatedScalarFieldContainer[str]
    ood_p_value: float
    ood_score: float
    predicted_label: str
    predictive_entropy: float
    prob_above: _containers.RepeatedScalarFieldContainer[float]
    probabilities: _containers.ScalarMap[str, float]
    quantiles: _containers.RepeatedScalarFieldContainer[float]
    review: bool
    similar: _containers.RepeatedCompositeFieldContainer[Similar]
    upper: _containers.RepeatedScalarFieldContainer[float]
    variance: _containers.RepeatedScalarFieldContainer[float]
    variance_noise: _containers.RepeatedScalarFieldContainer[float]
    variance_nonparametric: _containers.RepeatedScalarFieldContainer[float]
    variance_parametric: _containers.RepeatedScalarFieldContainer[float]
    variance_propagated: _containers.RepeatedScalarFieldContainer[float]
    why: Why
    def __init__(self, id: _Optional[str] = ..., error: _Optional[str] = ..., is_ood: bool = ..., ood_p_value: _Optional[float] = ..., ood_score: _Optional[float] = ..., distributional_entropy: _Optional[float] = ..., imputed: _Optional[int] = ..., ood_features: _Optional[_Iterable[str]] = ..., mean: _Optional[_Iterable[float]] = ..., lower: _Optional[_Iterable[float]] = ..., upper: _Optional[_Iterable[float]] = ..., variance: _Optional[_Iterable[float]] = ..., variance_noise: _Optional[_Iterable[float]] = ..., variance_parametric: _Optional[_Iterable[float]] = ..., variance_nonparametric: _Optional[_Iterable[float]] = ..., variance_propagated: _Optional[_Iterable[float]] = ..., predicted_label: _Optional[str] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., predictive_entropy: _Optional[float] = ..., detail: _Optional[_Mapping[str, float]] = ..., blame: _Optional[_Iterable[_Union[Blame, _Mapping]]] = ..., why: _Optional[_Union[Why, _Mapping]] = ..., similar: _Optional[_Iterable[_Union[Similar, _Mapping]]] = ..., quantiles: _Optional[_Iterable[float]] = ..., prob_above: _Optional[_Iterable[float]] = ..., label_set: _Optional[_Iterable[str]] = ..., decision: _Optional[str] = ..., expected_cost: _Optional[float] = ..., review: bool = ...) -> None: ...

class Row(_message.Message):
    __slots__ = ["features", "id", "values"]
    class FeaturesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _struct_pb2.Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_struct_pb2.Value, _Mapping]] = ...) -> None: ...
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    features: _containers.MessageMap[str, _struct_pb2.Value]
    id: str
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., values: _Optional[_Iterable[float]] = ..., features: _Optional[_Mapping[str, _struct_pb2.Value]] = ...) -> None: ...

class RowError(_message.Message):
    __slots__ = ["error", "id", "row"]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    error: str
    id: str
    row: int
    def __init__(self, row: _Optional[int] = ..., id: _Optional[str] = ..., error: _Optional[str] = ...) -> None: ...

class Similar(_message.Message):
    __slots__ = ["row", "target"]
    ROW_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    row: int
    target: str
    def __init__(self, row: _Optional[int] = ..., target: _Optional[str] = ...) -> None: ...

class TargetScores(_message.Message):
    __slots__ = ["correct_rows", "covered_rows", "expected_correct_rows", "expected_squared_error", "squared_error", "target"]
    CORRECT_ROWS_FIELD_NUMBER: _ClassVar[int]
    COVERED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_CORRECT_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_SQUARED_ERROR_FIELD_NUMBER: _ClassVar[int]
    SQUARED_ERROR_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    correct_rows: int
    covered_rows: int
    expected_correct_rows: float
    expected_squared_error: float
    squared_error: float
    target: str
    def __init__(self, target: _Optional[str] = ..., covered_rows: _Optional[int] = ..., squared_error: _Optional[float] = ..., expected_squared_error: _Optional[float] = ..., correct_rows: _Optional[int] = ..., expected_correct_rows: _Optional[float] = ...) -> None: ...

class VersionScores(_message.Message):
    __slots__ = ["checksum", "error", "labelled_rows", "row_errors", "targets", "version"]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LABELLED_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROW_ERRORS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    checksum: str
    error: str
    labelled_rows: int
    row_errors: int
    targets: _containers.RepeatedCompositeFieldContainer[TargetScores]
    version: int
    def __init__(self, version: _Optional[int] = ..., checksum: _Optional[str] = ..., error: _Optional[str] = ..., labelled_rows: _Optional[int] = ..., row_errors: _Optional[int] = ..., targets: _Optional[_Iterable[_Union[TargetScores, _Mapping]]] = ...) -> None: ...

class Why(_message.Message):
    __slots__ = ["base", "effects", "label", "rest"]
    BASE_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    REST_FIELD_NUMBER: _ClassVar[int]
    base: float
    effects: _containers.RepeatedCompositeFieldContainer[InputEffect]
    label: str
    rest: float
    def __init__(self, base: _Optional[float] = ..., effects: _Optional[_Iterable[_Union[InputEffect, _Mapping]]] = ..., rest: _Optional[float] = ..., label: _Optional[str] = ...) -> None: ...

class ColumnKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
