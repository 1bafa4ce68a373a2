"""Networks in 8 bits for onnxruntime, which is the quickest engine on a CPU with or without AVX-512.

A network is written down as an ONNX graph straight from its checkpoint, a weight at a time. Tracing it in torch and
quantising the result would hold several copies in memory, and would give one scale to a whole input. These networks
have a few frames far larger than the rest, so here each frame has its own.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.errors import ModelError
from audio_pipeline.files import digest_bytes
from audio_pipeline.hub import Model, converted
from audio_pipeline.speech.parallel import lanes

Floats = NDArray[np.float32]
Value = str  # the name of a tensor in a graph

_WEIGHT_TOP = 63  # 7 bits: AVX2 adds pairs of products in 16 bits, which larger weights would overflow
_INPUT_TOP = 127
_END = 2**31 - 1
_PAGE = 4096
_ATTENTION = "q_proj", "k_proj", "v_proj", "out_proj"  # as in Whisper and wav2vec2


class Checkpoint:
    """A model's weights by name, each read when it is asked for."""

    def __init__(self, model: Model) -> None:
        from safetensors import safe_open

        self._files: dict[str, Path] = {}
        self._pickled: dict[str, Any] = {}
        for path in sorted(model.path.glob("model*.safetensors")):
            with safe_open(path, "numpy") as file:
                self._files |= dict.fromkeys(file.keys(), path)
        for path in () if self._files else sorted(model.path.glob("pytorch_model*.bin")):
            import torch

            self._pickled |= torch.load(path, "cpu", weights_only=True)

    def __contains__(self, name: str) -> bool:
        return name in self._files or name in self._pickled

    def __getitem__(self, name: str) -> Floats:
        import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
        from safetensors import safe_open

        if name in self._pickled:
            return np.asarray(self._pickled[name].float())
        with safe_open(self._files[name], "numpy") as file:  # closed at once, so that its pages do not add up
            return np.asarray(file.get_tensor(name), np.float32)

    def get(self, name: str) -> Floats | None:
        return self[name] if name in self else None


class Graph:
    """An ONNX graph that is being written. Activations are (frames, width), for one input at a time."""

    def __init__(self, weights: Checkpoint, data: BinaryIO) -> None:
        import onnx

        self.weights, self._data = weights, data
        self.proto = onnx.GraphProto(name="network")

    def input(self, name: str, *shape: int | str) -> Value:
        from onnx import TensorProto, helper

        self.proto.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def op(self, kind: str, *inputs: object, **attributes: Any) -> Value:
        """An input that is no value is a constant."""
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.proto.node.append(helper.make_node(kind, names, [made := f"v{len(self.proto.node)}"], **attributes))
        return made

    def slice(self, x: object, start: object, end: object = (_END,), axis: int = 0, step: int = 1) -> Value:
        start, end = ([edge] if isinstance(edge, int) else edge for edge in (start, end))
        return self.op("Slice", x, start, end, [axis], [step])

    def quantised(self, x: Value) -> tuple[Value, Value]:
        """Unsigned bytes with 128 for zero, as the instructions want, and each frame's scale."""
        low = self.op("Neg", self.op("ReduceMin", x, [1]))
        scale = self.op("Div", self.op("Max", self.op("ReduceMax", x, [1]), low, 1e-10), float(_INPUT_TOP))
        flat = self.op("Reshape", scale, [-1])
        zeros = self.op("Expand", np.uint8(128), self.op("Shape", flat))
        return self.op("QuantizeLinear", x, flat, zeros, axis=0), scale

    def product(self, x: Value | tuple[Value, Value], weight: Floats, bias: Floats | None = None) -> Value:
        """`x`, which may be `quantised` already, times an (outputs, inputs) matrix."""
        steps, scale = self.quantised(x) if isinstance(x, str) else x
        scales = np.abs(weight).max(axis=1).clip(min=1e-12) / _WEIGHT_TOP
        rounded = np.rint(weight / scales[:, None]).astype(np.int8).T
        whole = self.op("MatMulIntegerToFloat", steps, rounded, 1.0, scales, np.uint8(128), domain="com.microsoft")
        scaled = self.op("Mul", whole, scale)
        return scaled if bias is None else self.op("Add", scaled, bias)

    def linear(self, x: Value | tuple[Value, Value], name: str, times: float = 1.0) -> Value:
        """The checkpoint's linear layer, or pointwise convolution, of that name."""
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return self.product(x, weight.reshape(len(weight), -1) * times, None if bias is None else bias * times)

    def unfolded(self, x: Value, kernel: int, stride: int) -> Value:
        """`kernel` frames side by side, every `stride` frames, which makes a convolution one product."""
        room = self.op("Sub", self.op("Squeeze", self.op("Shape", x, end=1)), kernel - 1)
        firsts = self.op("Unsqueeze", self.op("Range", 0, room, stride), [1])
        return self.op("Reshape", self.op("Gather", x, self.op("Add", firsts, np.arange(kernel))), [0, -1])

    def grouped(self, x: Value, kernel: Floats, bias: Floats) -> Value:
        """A grouped convolution that keeps the length. As an image of one row, it gets a quick kernel."""
        width, each, taps = kernel.shape
        image = self.op("Transpose", self.op("Unsqueeze", x, [0, 1]), perm=[0, 3, 1, 2])
        pads = [0, taps // 2, 0, (taps - 1) // 2]
        image = self.op("Conv", image, kernel[:, :, None], bias, group=width // each, pads=pads)
        return self.op("Squeeze", self.op("Transpose", image, perm=[0, 2, 3, 1]), [0, 1])

    def norm(self, x: Value, name: str, epsilon: float = 1e-5) -> Value:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def gelu(self, x: Value) -> Value:
        return self.op("Gelu", x, domain="com.microsoft")

    def swish(self, x: Value) -> Value:
        return self.op("QuickGelu", x, alpha=1.0, domain="com.microsoft")

    def heads(self, x: Value, count: int, order: Sequence[int] = (1, 0, 2)) -> Value:
        """(heads, frames, width of one)."""
        return self.op("Transpose", self.op("Reshape", x, [0, count, -1]), perm=order)

    def attention(
        self, x: Value, name: str, heads: int, to: Value | None = None, parts: Sequence[str] = _ATTENTION
    ) -> Value:
        """From `x` to itself, or to other frames. `parts` name the query's, key's, value's and output's layers."""
        asking = self.quantised(x)
        asked = asking if to is None else self.quantised(to)
        sources = zip((asking, asked, asked), parts[:3], strict=True)
        batched = [self.op("Unsqueeze", self.linear(source, f"{name}.{part}"), [0]) for source, part in sources]
        mixed = self.op("MultiHeadAttention", *batched, num_heads=heads, domain="com.microsoft")
        return self.linear(self.op("Squeeze", mixed, [0]), f"{name}.{parts[3]}")

    def _constant(self, value: object) -> Value:
        from onnx import TensorProto, helper, numpy_helper

        array, name = np.asarray(value), f"c{len(self.proto.initializer)}"
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        if array.nbytes < _PAGE:
            tensor = numpy_helper.from_array(array, name)
        else:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
            self._data.write(bytes(-self._data.tell() % _PAGE))
            for key, entry in ("location", "weights"), ("offset", self._data.tell()), ("length", array.nbytes):
                tensor.external_data.add(key=key, value=str(entry))
            self._data.write(np.ascontiguousarray(array).data)
        self.proto.initializer.append(tensor)
        return name


class Network:
    """What `write(graph, model, *sizes)` makes, converted the first time. Safe to call from several threads."""

    def __init__(self, model: Model, write: Callable[..., Sequence[Value]], *sizes: int, threads: int = 0) -> None:
        import onnxruntime

        def convert(folder: Path) -> None:
            from onnx import helper

            with (folder / "weights").open("wb") as data:
                graph = Graph(Checkpoint(model), data)
                try:
                    outputs = write(graph, model, *sizes)
                except KeyError as error:
                    raise ModelError(f"{model.name} is not the kind of network it seems: it lacks {error}") from error
            graph.proto.output.extend(map(helper.make_empty_tensor_value_info, outputs))
            sets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
            whole = helper.make_model(graph.proto, opset_imports=sets, ir_version=9)
            (folder / "model.onnx").write_bytes(whole.SerializeToString())

        # A change to the code that writes a graph converts afresh.
        source = digest_bytes(Path(__file__).read_bytes() + Path(write.__code__.co_filename).read_bytes())
        folder = converted("int8/" + "-".join(map(str, (model.revision, write.__name__, *sizes, source[:8]))), convert)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or lanes("cpu")[1]
        options.enable_mem_pattern = False  # it would keep a plan, and its memory, for every length of input
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: Floats) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))
