"""Run by the Python that has tritonclient: triton_caller.py grpc|http ADDRESS MODEL DATA."""

import importlib
import json
import sys

import numpy as np
import pandas as pd
from tritonclient.utils import triton_to_np_dtype

transport, address, model, data = sys.argv[1:]
triton = importlib.import_module(f"tritonclient.{transport}")
client = triton.InferenceServerClient(address)
as_json = {"as_json": True} if transport == "grpc" else {}
table = pd.read_csv(data, float_precision="round_trip")
metadata = client.get_model_metadata(model, **as_json)


def tensors(**options):
    inputs = []
    for tensor in metadata["inputs"]:
        name, datatype = tensor["name"], tensor["datatype"]
        values = table if name == "input" else table[name]
        array = np.array(values, dtype=triton_to_np_dtype(datatype), order="C")
        if datatype == "BYTES":
            array[values.isna().to_numpy()] = None
        inputs.append(triton.InferInput(name, list(array.shape), datatype))
        inputs[-1].set_data_from_numpy(array, **options)
    return inputs


def outputs(result):
    names = [tensor["name"] for tensor in result.get_response(**as_json)["outputs"]]
    lists = {name: result.as_numpy(name).tolist() for name in names}
    return json.loads(json.dumps(lists, default=bytes.decode))


parameters = {"explain": 2, "false_alarm_rate": 0.25}
result = client.infer(model, tensors(), request_id="q1", parameters=parameters)
chosen = client.infer(model, tensors(), "1", outputs=[triton.InferRequestedOutput("is_ood")])
if transport == "http":
    plain = [triton.InferRequestedOutput(name, binary_data=False) for name in outputs(result)]
    for inputs, options in [
        (tensors(binary_data=False), {"outputs": plain}),
        (tensors(), {"request_compression_algorithm": "gzip"}),
        (tensors(), {"request_compression_algorithm": "deflate"}),
    ]:
        other = client.infer(model, inputs, parameters=parameters, **options)
        assert json.dumps(outputs(other)) == json.dumps(outputs(result)), options

report = {
    "ready": [
        client.is_server_live(),
        client.is_server_ready(),
        client.is_model_ready(model),
        client.is_model_ready(model, "2"),
    ],
    "server": client.get_server_metadata(**as_json)["name"],
    "versions": metadata["versions"],
    "advertised": [tensor["name"] for tensor in metadata["outputs"]],
    "id": result.get_response(**as_json)["id"],
    "chosen": list(outputs(chosen)),
    "outputs": outputs(result),
}
print(json.dumps(report))
