"""A model's summary, for a prompt or a notebook."""

import html

import pandas as pd

from farpoint.v1 import schema_pb2 as pb


def as_text(summary: pb.ModelSummary) -> str:
    return f"<farpoint.Predictor {summary.checksum}: {summary.family}, {_task(summary.schema)}>"


def as_html(summary: pb.ModelSummary) -> str:
    flag = "not calibrated"
    if summary.calibration_rows:
        flag = (
            f"{100 * summary.false_alarm_rate:.3g}% false alarms, "
            f"calibrated on {summary.calibration_rows:,} rows"
        )
    lines = [f"trained on {summary.training_rows:,} rows", *summary.choices, f"flag: {flag}"]
    lines += [f"learned {lesson}" for lesson in summary.descent]
    items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
    title = html.escape(f"farpoint {summary.family}: {_task(summary.schema)}")
    return f"<strong>{title}</strong><ul>{items}</ul>{_features(summary)}"


def _task(schema: pb.Schema) -> str:
    if not schema.targets:
        return "the flag alone"
    task = "classification" if schema.classes else "regression"
    return f"{task} of {', '.join(schema.targets)}"


def _features(summary: pb.ModelSummary) -> str:
    features = summary.schema.features
    if not features:
        return ""
    table = pd.DataFrame({"holds": map(_holds, features)}, index=[f.name for f in features])
    if len(summary.feature_relevance) == len(features):
        table["relevance"] = list(summary.feature_relevance)
        table = table.sort_values("relevance", ascending=False)
    return str(table.to_html(max_rows=30, float_format="{:.1%}".format))


def _holds(feature: pb.Feature) -> str:
    if feature.kind == pb.FEATURE_KIND_TIMESTAMP:
        return "timestamps"
    return f"{len(feature.categories)} categories" if feature.categories else "numbers"
