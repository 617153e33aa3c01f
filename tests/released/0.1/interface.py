"""Lists a build's flags, columns, RPCs and metrics. interface.json is what release 0.1 gave."""

import json
import re
import subprocess
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

MODELS = Path(__file__).resolve().parents[1] / "1"
COMMANDS = ["train", "predict", "evaluate", "compare", "calibrate", "inspect", "report", "serve"]


def output(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, check=True).stdout


def flags(program):
    return [
        f"{command} {flag}"
        for command in COMMANDS
        for flag in re.findall(
            r"(?m)^  (?:-\w,)?(--[a-z-]+)", output(program, command, "--help").decode()
        )
    ]


def columns(program):
    """The header of `predict`, for each kind of model and of request."""
    cases = ["ddgp new.csv", "dvmgp new.csv --detail --explain 2 --keep colour"]
    cases += ["dcgp images.idx", "dcgp images.idx --detail"]

    def header(model, rows, *more):
        table = output(program, "predict", MODELS / f"{model}.farpoint", MODELS / rows, *more)
        return table.decode().splitlines()[0].split(",")

    return {case: header(*case.split()) for case in cases}


def json_keys(program):
    model = MODELS / "ddgp.farpoint"
    return [
        f"{command} {key}"
        for command, *rows in (["inspect"], ["evaluate", MODELS / "train.csv"])
        for key in json.loads(output(program, command, model, *rows, "--json"))
    ]


def rpcs(proto_folder):
    """Each method, field and enumerator, with all that the wire and generated code depend on."""

    def members(scope, messages, enums):
        for enum in enums:
            yield from (f"{scope}.{enum.name}.{v.name} = {v.number}" for v in enum.value)
        for message in messages:
            name = f"{scope}.{message.name}"
            for field in message.field:
                kind = field.type_name or field.Type.Name(field.type)
                label = "repeated " * (field.label == field.LABEL_REPEATED)
                label += "optional " * field.proto3_optional
                yield f"{label}{kind} {name}.{field.name} = {field.number}"
            yield from members(name, message.nested_type, message.enum_type)

    files = ["farpoint/v1/prediction.proto", "farpoint/v1/schema.proto"]
    files += ["inference/inference.proto"]
    lines = []
    described = output("protoc", "-I", proto_folder, "-o/dev/stdout", *files)
    for file in FileDescriptorSet.FromString(described).file:
        lines += [
            f"rpc {file.package}.{service.name}.{m.name}"
            f"({'stream ' * m.client_streaming}{m.input_type}) "
            f"{'stream ' * m.server_streaming}{m.output_type}"
            for service in file.service
            for m in service.method
        ]
        lines += members(file.package, file.message_type, file.enum_type)
    return lines


def metrics(exposition):
    """Each family's type, and each series' name with those of its labels."""
    types = re.findall(r"(?m)^# TYPE (.*)", exposition)
    series = {
        f"{name}{{{','.join(sorted(re.findall(r'([a-z_]+)=', labels)))}}}"
        for name, labels in re.findall(r"(?m)^(\w+)\{(.*)\}", exposition)
    }
    return types + sorted(series)
