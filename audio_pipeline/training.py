"""The training loop that every network shares. It resumes where it was stopped."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from audio_pipeline.device import fast_dtype
from audio_pipeline.files import replacing

CHECKPOINT_SECONDS = 60.0


def fit(
    network: torch.nn.Module,
    loss: Callable[[torch.nn.Module, int], torch.Tensor],
    steps: int,
    *,
    rate: float,
    device: str,
    decay: float = 0.01,
    checkpoint: Path | None = None,
) -> list[float]:
    """Minimise `loss(network, step)` with AdamW, in bfloat16 where the device has it. Returns the losses of this call.

    The rate rises for a twentieth of the steps, then falls linearly. If `loss` depends only on its arguments, a run
    resumed from the `checkpoint` file ends with the same weights. Under `accelerate launch` the GPUs share the steps.
    """
    from accelerate import Accelerator

    accelerator = Accelerator(device_placement=False)
    weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(weights.values(), rate, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    done = _restore(checkpoint, weights, optimiser) if checkpoint and checkpoint.exists() else 0
    shared = accelerator.prepare_model(network.train())
    share, losses, saved = accelerator.num_processes, [], time.monotonic()
    mixed = fast_dtype(device) == torch.bfloat16
    for first in tqdm(range(done, steps - share + 1, share), "training", unit="step", leave=False, disable=None):
        step = first + accelerator.process_index
        torch.manual_seed(step)
        optimiser.param_groups[0]["lr"] = rate * min((first + 1) / (steps / 20 + 1), 1 - first / steps)
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=mixed):
            value = loss(shared, step)
        optimiser.zero_grad()
        accelerator.backward(value)
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        losses.append(value.item())
        if checkpoint and accelerator.is_main_process and time.monotonic() - saved >= CHECKPOINT_SECONDS:
            state = {
                f"{kind}/{name}": tensor
                for name, weight in weights.items()
                for kind, tensor in {"weight": weight.detach(), **optimiser.state[weight]}.items()
            }
            with replacing(checkpoint) as partial:
                save_file({**state, "done": torch.tensor(first + share)}, partial)
            saved = time.monotonic()
    network.eval()
    return losses


def _restore(checkpoint: Path, weights: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer) -> int:
    state = load_file(checkpoint)
    done = int(state.pop("done"))
    for key, tensor in state.items():
        kind, name = key.split("/", 1)
        if kind == "weight":
            weights[name].data.copy_(tensor)
        else:
            optimiser.state[weights[name]][kind] = tensor.to(weights[name].device, copy=True)
    return done
