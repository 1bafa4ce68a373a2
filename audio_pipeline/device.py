"""Where models run, in what precision, and on how many cores."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from audio_pipeline.errors import InputError

if TYPE_CHECKING:
    import torch

CPU_ATTENTION = "eager"  # torch's fused attention does not use an AMD CPU's bfloat16 instructions


def usable_cores() -> int:
    """The cores that this process may use: a scheduler's or a worker's share, not the machine's."""
    share = os.environ.get("OMP_NUM_THREADS", "")  # counts, as it does for `nproc`
    return min(len(allowed_cores()), int(share)) if share.isdigit() and int(share) else len(allowed_cores())


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def free_memory() -> int:
    """Bytes: what the machine has free, or the limit of a container or a scheduler's job if that is less."""
    import psutil

    limits, groups = [psutil.virtual_memory().available], Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # cgroup v1, and v2
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # no limit is set there
                limits.append(int(Path(f"/sys/fs/cgroup/{controllers}/{folder}", name).read_text()))
    return int(min(limits))


def has_gpu_driver() -> bool:
    """False where there can be no CUDA device, which is known without the seconds that importing torch takes."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def choose_device(name: str = "auto") -> str:
    """`cpu` or `cuda:N`, from `auto`, `cpu`, `cuda` or `cuda:N`."""
    if name == "cpu" or (name == "auto" and not has_gpu_driver()):
        return "cpu"
    kind, _, index = name.partition(":")
    if name != "auto" and (kind != "cuda" or not (index or "0").isdigit()):
        raise InputError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    import torch

    if int(index or 0) < torch.cuda.device_count():
        return f"cuda:{index or 0}"
    if name == "auto":
        return "cpu"
    raise InputError(f"device {name!r} is not there: torch sees {torch.cuda.device_count()} CUDA devices")


def fast_dtype(device: str) -> "torch.dtype":
    """The narrowest float that `device` has instructions for; emulated ones are slower than float32."""
    import torch

    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
