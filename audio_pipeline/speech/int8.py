"""Linear layers in 8 bits, which a CPU with VNNI multiplies twice as fast as bfloat16 and four times as fast as floats.

torch's own dynamic quantisation has one scale for a whole input. These networks have a few frames far larger than the
rest, so here each frame has its own, as in CTranslate2.
"""

import torch

_TOP = 127


class _Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _TOP
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().char(), None)
        self._bias = layer.weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scale = (inputs.abs().amax(dim=-1, keepdim=True) / (_TOP - 1)).clamp(min=1e-12)  # it is rounded, maybe down
        # Unsigned, with 128 for zero, as the instructions want. The half rounds to the nearest.
        steps = inputs.float().div(scale).add_(128.5).to(torch.uint8)
        weights = self._packed, self._scales, self._zeros
        product = torch.ops.onednn.qlinear_pointwise(
            steps, 1.0, 128, *weights, None, 1.0, 0, inputs.dtype, "none", [], ""
        )
        return torch.addcmul(self._bias, product, scale)


def quantise(layers: torch.nn.Module) -> None:
    """Replace every linear layer within `layers`, on a CPU where that is quicker."""
    if torch.cpu._is_vnni_supported():
        for parent in list(layers.modules()):
            for name, child in parent.named_children():
                if isinstance(child, torch.nn.Linear):
                    setattr(parent, name, _Linear(child))
