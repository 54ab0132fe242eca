"""Tensors and their description in one safetensors file, which is either whole or absent."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from support.errors import MellitusError

FORMAT = 1


def write_tensors(path: Path, tensors: dict[str, Tensor], description: dict[str, Any]) -> None:
    metadata = {"mellitus": json.dumps({"format": FORMAT, **description})}
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata))
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["mellitus"])
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise MellitusError(f"The model file {path} is missing or damaged ({error}). Train again.") from error
    if description["format"] != FORMAT:
        raise MellitusError(f"{path} has format {description['format']}, and this Mellitus reads {FORMAT}. Upgrade it.")
    return tensors, description
