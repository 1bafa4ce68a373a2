"""wav2vec2 with a CTC head as an int8 graph, in its base and its large arrangement."""

from typing import Any

import numpy as np

from audio_pipeline.files import read_json
from audio_pipeline.hub import Model
from audio_pipeline.speech.int8 import Floats, Graph, Value


def is_plain(config: dict[str, Any]) -> bool:
    """Whether the graph below is the whole of such a model."""
    return config.get("model_type") == "wav2vec2" and not (config.get("add_adapter") or config.get("adapter_attn_dim"))


def wav2vec2(g: Graph, model: Model, *skipped: int) -> list[Value]:
    """From samples to (steps, letters) logits, without the `skipped` layers."""
    config = read_json(model.path / "config.json")
    x = g.norm(_features(g, config), "wav2vec2.feature_projection.layer_norm")
    x = g.linear(x, "wav2vec2.feature_projection.projection")
    x = g.op("Add", x, _positions(g, x))
    norm_first = config["do_stable_layer_norm"]

    def before(x: Value, name: str) -> Value:
        return g.norm(x, name) if norm_first else x

    def after(x: Value, name: str) -> Value:
        return x if norm_first else g.norm(x, name)

    x = after(x, "wav2vec2.encoder.layer_norm")
    for index in sorted({*range(config["num_hidden_layers"])} - {*skipped}):
        name = f"wav2vec2.encoder.layers.{index}"
        attended = g.attention(before(x, f"{name}.layer_norm"), f"{name}.attention", config["num_attention_heads"])
        x = after(g.op("Add", x, attended), f"{name}.layer_norm")
        wide = g.gelu(g.linear(before(x, f"{name}.final_layer_norm"), f"{name}.feed_forward.intermediate_dense"))
        x = after(g.op("Add", x, g.linear(wide, f"{name}.feed_forward.output_dense")), f"{name}.final_layer_norm")
    x = before(x, "wav2vec2.encoder.layer_norm")
    return [g.op("Gemm", x, g.weights["lm_head.weight"], g.weights["lm_head.bias"], transB=1)]


def _features(g: Graph, config: dict[str, Any]) -> Value:
    x, each_layer = g.input("wave", "samples"), config["feat_extract_norm"] == "layer"
    for index, stride in enumerate(config["conv_stride"]):
        name = f"wav2vec2.feature_extractor.conv_layers.{index}"
        kernel, bias = g.weights[f"{name}.conv.weight"], g.weights.get(f"{name}.conv.bias")
        x, matrix = g.unfolded(x, kernel.shape[2], stride), kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
        if index:
            x = g.product(x, matrix, bias)
        elif each_layer:  # in floats, since 8 bits are too few for a sample
            x = g.op("Gemm", x, matrix, *([] if bias is None else [bias]), transB=1)
        else:
            x = _standardised(g, x, matrix.T, f"{name}.layer_norm")
        x = g.gelu(g.norm(x, f"{name}.layer_norm") if each_layer else x)
    return x


def _standardised(g: Graph, x: Value, matrix: Floats, norm: str) -> Value:
    """`x` times `matrix`, each column normalised over time. The few inputs' covariance gives the columns' variance."""
    x = g.op("Sub", x, g.op("ReduceMean", x, [0]))
    count = g.op("CastLike", g.op("Shape", x, end=1), x)
    covariance = g.op("Div", g.op("Gemm", x, x, transA=1), count)
    variance = g.op("ReduceSum", g.op("Mul", g.op("MatMul", covariance, matrix), matrix), [0])
    scaled = g.op("Div", matrix * g.weights[f"{norm}.weight"], g.op("Sqrt", g.op("Add", g.op("Abs", variance), 1e-5)))
    return g.op("Add", g.op("MatMul", x, scaled), g.weights[f"{norm}.bias"])


def _positions(g: Graph, x: Value) -> Value:
    name = "wav2vec2.encoder.pos_conv_embed.conv"
    old = f"{name}.weight_g" in g.weights
    parts = ("weight_g", "weight_v") if old else (f"parametrizations.weight.original{n}" for n in (0, 1))
    length, direction = (g.weights[f"{name}.{part}"] for part in parts)
    kernel = length * direction / np.sqrt(np.square(direction).sum(axis=(0, 1)))
    return g.gelu(g.grouped(x, kernel, g.weights[f"{name}.bias"]))
