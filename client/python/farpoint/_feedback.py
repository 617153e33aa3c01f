"""What feedback needs to know of a model's versions, and its replies as a DataFrame."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from farpoint._inputs import Inputs, letters
from farpoint.v1 import prediction_pb2 as pb
from farpoint.v1.schema_pb2 import ModelSummary


def inputs_of_all(summaries: Sequence[ModelSummary]) -> Inputs:
    """The first version's features, and then those that only the others take."""
    merged = ModelSummary(schema=summaries[0].schema)
    known = {letters(feature.name) for feature in merged.schema.features}
    for feature in (f for other in summaries[1:] for f in other.schema.features):
        if letters(feature.name) not in known:
            known.add(letters(feature.name))
            merged.schema.features.append(feature)
    return Inputs(merged)


def targets_as_inputs(summary: ModelSummary) -> Inputs:
    """So that targets are found in the caller's data as features are."""
    targets = ModelSummary()
    for name in summary.schema.targets:
        targets.schema.features.add(name=name, may_be_missing=True)
    return Inputs(targets)


def scores(replies: Sequence[pb.FeedbackResponse], classes: bool) -> pd.DataFrame:
    """A row for each version and target, with the columns of `farpoint feedback`."""
    totals: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    errors: dict[int, str] = {}
    for version in (version for reply in replies for version in reply.scores):
        errors[version.version] = errors.get(version.version) or version.error
        for target in version.targets or [pb.TargetScores()]:
            sums = {field.name: value for field, value in target.ListFields()}
            sums.pop("target", None)
            sums |= {"labelled_rows": version.labelled_rows, "row_errors": version.row_errors}
            totals[version.version, target.target].update(sums)

    def row(version: int, target: str, sums: Counter[str]) -> dict[str, object]:
        rows = sums["labelled_rows"] or math.nan
        figures = (
            {
                "accuracy": sums["correct_rows"] / rows,
                "expected_accuracy": sums["expected_correct_rows"] / rows,
            }
            if classes
            else {
                "rmse": math.sqrt(sums["squared_error"] / rows),
                "expected_rmse": math.sqrt(sums["expected_squared_error"] / rows),
                "coverage": sums["covered_rows"] / rows,
            }
        )
        counts = {name: sums[name] for name in ("labelled_rows", "row_errors")}
        return {"version": version, "target": target, **counts, **figures, "error": errors[version]}

    return pd.DataFrame([row(*key, sums) for key, sums in totals.items()]).set_index("version")
