from dataclasses import dataclass

from farpoint.v1 import schema_pb2 as pb


@dataclass(frozen=True)
class Input:
    """A feature that the model uses. Its fields are quicker to read than a message's."""

    name: str
    may_be_missing: bool
    is_category: bool
    is_timestamp: bool


class Inputs:
    """What packing needs to know of one version of a model."""

    def __init__(self, summary: pb.ModelSummary) -> None:
        schema = summary.schema
        self.checksum = summary.checksum
        self.schema = schema
        self.features = [feature.name for feature in schema.features]
        self.used = [
            Input(f.name, f.may_be_missing, bool(f.categories), f.kind == pb.FEATURE_KIND_TIMESTAMP)
            for f in schema.features
        ]
        self.names = tuple(feature.name for feature in self.used)
        self.answer_bytes = 8 * (len(schema.classes) + 8 * len(schema.targets))
