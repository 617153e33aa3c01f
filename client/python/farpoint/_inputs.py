import functools
import re
import unicodedata

from farpoint.v1 import schema_pb2 as pb


@functools.lru_cache(maxsize=1 << 14)
def letters(name: str) -> str:
    """What all spellings of a name share. The library decides which of them match."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


class Inputs:
    """What packing needs to know of one version of a model. It is quicker to read than a schema."""

    def __init__(self, summary: pb.ModelSummary) -> None:
        schema = summary.schema
        self.checksum = summary.checksum
        self.schema = schema
        self.features = [feature.name for feature in schema.features]
        self.optional = {feature.name for feature in schema.features if feature.may_be_missing}
        self.places = {letters(name): place for place, name in enumerate(self.features)}
        # The length of each vector v_0, v_1 and so on, by the letters of its name.
        items = (re.fullmatch(r"(.+)[_.](\d+)", name) for name in self.features)
        self.vectors = {letters(item[1]): int(item[2]) + 1 for item in items if item}
        self.answer_bytes = 8 * (len(schema.classes) + 8 * len(schema.targets))
