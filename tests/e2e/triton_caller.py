"""Run by the Python that has tritonclient: triton_caller.py ADDRESS MODEL DATA prints JSON."""

import json
import sys

import numpy as np
import pandas as pd
import tritonclient.grpc as triton
from tritonclient.utils import triton_to_np_dtype

address, model, data = sys.argv[1:]
client = triton.InferenceServerClient(address)
table = pd.read_csv(data, float_precision="round_trip")
metadata = client.get_model_metadata(model)

inputs = []
for tensor in metadata.inputs:
    values = table if tensor.name == "input" else table[tensor.name]
    array = np.ascontiguousarray(values, dtype=triton_to_np_dtype(tensor.datatype))
    inputs.append(triton.InferInput(tensor.name, array.shape, tensor.datatype))
    inputs[-1].set_data_from_numpy(array)
parameters = {"explain": 2, "false_alarm_rate": 0.25}
result = client.infer(model, inputs, request_id="q1", parameters=parameters)
chosen = client.infer(model, inputs, "1", outputs=[triton.InferRequestedOutput("is_ood")])

report = {
    "ready": [
        client.is_server_live(),
        client.is_server_ready(),
        client.is_model_ready(model),
        client.is_model_ready(model, "2"),
    ],
    "server": client.get_server_metadata().name,
    "versions": list(metadata.versions),
    "advertised": [tensor.name for tensor in metadata.outputs],
    "id": result.get_response().id,
    "chosen": [tensor.name for tensor in chosen.get_response().outputs],
    "outputs": {t.name: result.as_numpy(t.name).tolist() for t in result.get_response().outputs},
}
print(json.dumps(report, default=bytes.decode))
