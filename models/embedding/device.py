"""Which device trains."""

import os
from collections.abc import Callable
from typing import TypeVar

import torch

from domain.errors import InputError, MellitusError
from domain.progress import log

Result = TypeVar("Result")


def choose_device(wanted: str) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`. Under torchrun, each process takes its own GPU.

    A GPU that cannot run a small product, being full or unknown to this build of torch, gives way to the CPU.
    """
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return "cpu"
    if not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Use --device cpu, or install a CUDA driver and build of torch.")
    number = int(wanted.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    if number >= torch.cuda.device_count():
        raise InputError(f"There is no GPU {number}: this host has {torch.cuda.device_count()}, numbered from 0.")
    try:
        _try_gpu(number)
    except RuntimeError as error:
        _give_up_gpu(error)
        return "cpu"
    return f"cuda:{number}"


def run_on_device(wanted: str, work: Callable[[str], Result]) -> Result:
    """Call `work` with the chosen device. If a GPU fails on the way, as by filling up, call it again with the CPU."""
    device = choose_device(wanted)
    try:
        return work(device)
    except RuntimeError as error:
        if device == "cpu" or not _is_gpu_failure(error):
            raise
        _give_up_gpu(error)
    return work("cpu")


def _try_gpu(number: int) -> None:
    torch.cuda.set_device(number)
    ones = torch.ones(8, 8, device=f"cuda:{number}")
    (ones @ ones).sum().item()


def _is_gpu_failure(error: RuntimeError) -> bool:
    """cuBLAS and cuDNN raise a plain RuntimeError, as does all of CUDA before torch 2.8."""
    classes = torch.OutOfMemoryError, getattr(torch, "AcceleratorError", torch.OutOfMemoryError)
    return isinstance(error, classes) or str(error).startswith(("CUDA error", "cuDNN error"))


def _give_up_gpu(error: RuntimeError) -> None:
    cause = str(error).partition("\n")[0]
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        # The other processes would wait for this one for ever.
        raise MellitusError(f"A GPU cannot be used ({cause}). Free it, or use --device cpu.") from error
    log.warning("The GPU cannot be used (%s), so the model is trained on the CPU", cause)
