"""Read and write a graph's weights one tensor at a time, so that none is held in memory twice.

They lie in a file beside the graph, which ONNX Runtime maps: a query reads only the rows it uses.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from freshdex.embed.prepare.cache import WEIGHTS

Array = NDArray[Any]

_INLINE_BYTES = 1024  # ONNX Runtime wants shapes and indices in the graph itself
_ALIGNMENT = 64


def read(tensor: TensorProto, folder: Path) -> Array:
    """Return a tensor of the graph in `folder`, mapped if it lies in the weights' file."""
    if not uses_external_data(tensor):
        return numpy_helper.to_array(tensor)
    kind = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    offset = ExternalDataInfo(tensor).offset or 0
    return np.memmap(folder / WEIGHTS, kind, "c", offset, tuple(tensor.dims))


def write(name: str, array: Array, folder: Path) -> TensorProto:
    """Add an array to the weights in `folder`, and return the tensor that refers to it."""
    if array.nbytes < _INLINE_BYTES:
        return numpy_helper.from_array(array, name)
    return write_in_parts(name, array.shape, [array], folder)


def write_in_parts(
    name: str, shape: Sequence[int], parts: Iterable[Array], folder: Path
) -> TensorProto:
    """Like `write`, for an array that is given as consecutive slices of its rows."""
    tensor = TensorProto(name=name, dims=shape, data_location=TensorProto.EXTERNAL)
    with (folder / WEIGHTS).open("ab") as file:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        offset = file.tell()
        for part in parts:
            tensor.data_type = helper.np_dtype_to_tensor_dtype(part.dtype)
            file.write(np.ascontiguousarray(part).data)
        place = {"location": WEIGHTS, "offset": offset, "length": file.tell() - offset}
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor
