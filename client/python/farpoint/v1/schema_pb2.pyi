from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

CALENDAR_CYCLE: Calendar
CALENDAR_RISING: Calendar
CALENDAR_UNSPECIFIED: Calendar
DATE_ORDER_DAY_FIRST: DateOrder
DATE_ORDER_MONTH_FIRST: DateOrder
DATE_ORDER_UNSPECIFIED: DateOrder
DATE_ORDER_YEAR_FIRST: DateOrder
DECIMAL_MARK_COMMA: DecimalMark
DECIMAL_MARK_POINT: DecimalMark
DECIMAL_MARK_UNSPECIFIED: DecimalMark
DESCRIPTOR: _descriptor.FileDescriptor
FEATURE_KIND_TIMESTAMP: FeatureKind
FEATURE_KIND_UNSPECIFIED: FeatureKind
TARGET_DISTRIBUTION_AMOUNTS: TargetDistribution
TARGET_DISTRIBUTION_COUNTS: TargetDistribution
TARGET_DISTRIBUTION_UNSPECIFIED: TargetDistribution
TASK_CLASSIFICATION: Task
TASK_REGRESSION: Task
TASK_UNSPECIFIED: Task

class ClassCost(_message.Message):
    __slots__ = ["cost", "label"]
    COST_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    cost: float
    label: str
    def __init__(self, label: _Optional[str] = ..., cost: _Optional[float] = ...) -> None: ...

class Clock(_message.Message):
    __slots__ = ["day", "month", "time", "year"]
    DAY_FIELD_NUMBER: _ClassVar[int]
    MONTH_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    YEAR_FIELD_NUMBER: _ClassVar[int]
    day: int
    month: int
    time: int
    year: int
    def __init__(self, time: _Optional[int] = ..., year: _Optional[int] = ..., month: _Optional[int] = ..., day: _Optional[int] = ...) -> None: ...

class Feature(_message.Message):
    __slots__ = ["calendar", "categories", "date_order", "exposure", "first_year", "kind", "local_offsets", "may_be_missing", "name", "one_spelling", "open_categories", "stand_ins", "time_of_day", "unit", "utc_offset_seconds"]
    CALENDAR_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    DATE_ORDER_FIELD_NUMBER: _ClassVar[int]
    EXPOSURE_FIELD_NUMBER: _ClassVar[int]
    FIRST_YEAR_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OFFSETS_FIELD_NUMBER: _ClassVar[int]
    MAY_BE_MISSING_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ONE_SPELLING_FIELD_NUMBER: _ClassVar[int]
    OPEN_CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    STAND_INS_FIELD_NUMBER: _ClassVar[int]
    TIME_OF_DAY_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    calendar: Calendar
    categories: _containers.RepeatedScalarFieldContainer[str]
    date_order: DateOrder
    exposure: bool
    first_year: int
    kind: FeatureKind
    local_offsets: _containers.RepeatedScalarFieldContainer[int]
    may_be_missing: bool
    name: str
    one_spelling: bool
    open_categories: bool
    stand_ins: _containers.RepeatedScalarFieldContainer[float]
    time_of_day: bool
    unit: str
    utc_offset_seconds: int
    def __init__(self, name: _Optional[str] = ..., categories: _Optional[_Iterable[str]] = ..., may_be_missing: bool = ..., kind: _Optional[_Union[FeatureKind, str]] = ..., open_categories: bool = ..., stand_ins: _Optional[_Iterable[float]] = ..., utc_offset_seconds: _Optional[int] = ..., date_order: _Optional[_Union[DateOrder, str]] = ..., time_of_day: bool = ..., local_offsets: _Optional[_Iterable[int]] = ..., first_year: _Optional[int] = ..., unit: _Optional[str] = ..., one_spelling: bool = ..., calendar: _Optional[_Union[Calendar, str]] = ..., exposure: bool = ...) -> None: ...

class ImageShape(_message.Message):
    __slots__ = ["channels", "height", "width"]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    channels: int
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ..., channels: _Optional[int] = ...) -> None: ...

class LayerSummary(_message.Message):
    __slots__ = ["hybrid", "inducing_points", "kind", "outputs"]
    HYBRID_FIELD_NUMBER: _ClassVar[int]
    INDUCING_POINTS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    hybrid: bool
    inducing_points: int
    kind: str
    outputs: int
    def __init__(self, kind: _Optional[str] = ..., hybrid: bool = ..., inducing_points: _Optional[int] = ..., outputs: _Optional[int] = ...) -> None: ...

class ModelSummary(_message.Message):
    __slots__ = ["calibration_in_time_order", "calibration_rows", "calibration_scores", "checksum", "choices", "data_hash", "descent", "false_alarm_rate", "family", "feature_relevance", "format_version", "held_out_log_likelihood", "latent_relevance", "layers", "ood_score", "samples", "schema", "training_rows", "training_steps"]
    CALIBRATION_IN_TIME_ORDER_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_ROWS_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_SCORES_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    DATA_HASH_FIELD_NUMBER: _ClassVar[int]
    DESCENT_FIELD_NUMBER: _ClassVar[int]
    FALSE_ALARM_RATE_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    FEATURE_RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    LATENT_RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    LAYERS_FIELD_NUMBER: _ClassVar[int]
    OOD_SCORE_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ROWS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_STEPS_FIELD_NUMBER: _ClassVar[int]
    calibration_in_time_order: bool
    calibration_rows: int
    calibration_scores: _containers.RepeatedScalarFieldContainer[float]
    checksum: str
    choices: _containers.RepeatedScalarFieldContainer[str]
    data_hash: str
    descent: _containers.RepeatedScalarFieldContainer[str]
    false_alarm_rate: float
    family: str
    feature_relevance: _containers.RepeatedScalarFieldContainer[float]
    format_version: int
    held_out_log_likelihood: float
    latent_relevance: _containers.RepeatedScalarFieldContainer[float]
    layers: _containers.RepeatedCompositeFieldContainer[LayerSummary]
    ood_score: str
    samples: int
    schema: Schema
    training_rows: int
    training_steps: int
    def __init__(self, family: _Optional[str] = ..., checksum: _Optional[str] = ..., format_version: _Optional[int] = ..., schema: _Optional[_Union[Schema, _Mapping]] = ..., layers: _Optional[_Iterable[_Union[LayerSummary, _Mapping]]] = ..., samples: _Optional[int] = ..., ood_score: _Optional[str] = ..., false_alarm_rate: _Optional[float] = ..., calibration_rows: _Optional[int] = ..., training_rows: _Optional[int] = ..., training_steps: _Optional[int] = ..., data_hash: _Optional[str] = ..., held_out_log_likelihood: _Optional[float] = ..., feature_relevance: _Optional[_Iterable[float]] = ..., latent_relevance: _Optional[_Iterable[float]] = ..., choices: _Optional[_Iterable[str]] = ..., calibration_scores: _Optional[_Iterable[float]] = ..., calibration_in_time_order: bool = ..., descent: _Optional[_Iterable[str]] = ...) -> None: ...

class Schema(_message.Message):
    __slots__ = ["classes", "clock", "costs", "decimal_mark", "distribution", "embedding", "exact_codes", "features", "group", "id_column", "image", "in_time_order", "na_values", "not_na", "review_cost", "target_units", "targets", "task", "weight"]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_MARK_FIELD_NUMBER: _ClassVar[int]
    DISTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_FIELD_NUMBER: _ClassVar[int]
    EXACT_CODES_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    IN_TIME_ORDER_FIELD_NUMBER: _ClassVar[int]
    NA_VALUES_FIELD_NUMBER: _ClassVar[int]
    NOT_NA_FIELD_NUMBER: _ClassVar[int]
    REVIEW_COST_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    TARGET_UNITS_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    classes: _containers.RepeatedScalarFieldContainer[str]
    clock: Clock
    costs: _containers.RepeatedCompositeFieldContainer[ClassCost]
    decimal_mark: DecimalMark
    distribution: TargetDistribution
    embedding: bool
    exact_codes: bool
    features: _containers.RepeatedCompositeFieldContainer[Feature]
    group: str
    id_column: str
    image: ImageShape
    in_time_order: bool
    na_values: _containers.RepeatedScalarFieldContainer[str]
    not_na: _containers.RepeatedScalarFieldContainer[str]
    review_cost: float
    target_units: _containers.RepeatedScalarFieldContainer[str]
    targets: _containers.RepeatedScalarFieldContainer[str]
    task: Task
    weight: str
    def __init__(self, task: _Optional[_Union[Task, str]] = ..., features: _Optional[_Iterable[_Union[Feature, _Mapping]]] = ..., image: _Optional[_Union[ImageShape, _Mapping]] = ..., targets: _Optional[_Iterable[str]] = ..., classes: _Optional[_Iterable[str]] = ..., na_values: _Optional[_Iterable[str]] = ..., embedding: bool = ..., not_na: _Optional[_Iterable[str]] = ..., decimal_mark: _Optional[_Union[DecimalMark, str]] = ..., exact_codes: bool = ..., target_units: _Optional[_Iterable[str]] = ..., in_time_order: bool = ..., group: _Optional[str] = ..., costs: _Optional[_Iterable[_Union[ClassCost, _Mapping]]] = ..., review_cost: _Optional[float] = ..., clock: _Optional[_Union[Clock, _Mapping]] = ..., id_column: _Optional[str] = ..., weight: _Optional[str] = ..., distribution: _Optional[_Union[TargetDistribution, str]] = ...) -> None: ...

class Task(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class TargetDistribution(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class FeatureKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DateOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DecimalMark(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Calendar(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
