"""Cutting a node's values by token, so that ubatches of any size can be laid side by side."""

from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.types import Type
from ggml_gpu.hosts.llama.model import CACHE_TYPES
from ggml_gpu.validate.diff.watch import Seen


def shared_tokens(one: Seen, other: Seen) -> range:
    """A node that cannot be cut, such as a recurrent state, compares only with one of the same tokens."""
    if one.tokens == other.tokens or all(seen.axis is not None or len(seen.tokens) == 1 for seen in (one, other)):
        return range(max(one.tokens.start, other.tokens.start), min(one.tokens.stop, other.tokens.stop))
    return range(0)


def by_token(seen: Seen, array: NDArray[Any], tokens: range) -> NDArray[Any]:
    """A view with a fifth axis in front, for these tokens. It has a length of one if the node cannot be cut."""
    if seen.axis is None:
        array = array[None]
    else:
        at = 3 - seen.axis
        cut = array.reshape(*array.shape[:at], len(seen.tokens), -1, *array.shape[at + 1 :])
        array = np.moveaxis(cut, at, 0)[tokens.start - seen.tokens.start : tokens.stop - seen.tokens.start]
    return array[..., : tokens.stop] if seen.by_cell else array


def defined(seen: Seen, part: NDArray[Any], tokens: range) -> NDArray[np.bool_]:
    """Which values of a result of `by_token` mean something. It broadcasts."""
    if not seen.by_cell:
        return np.ones((), np.bool_)
    return np.arange(part.shape[-1]) <= np.reshape(tokens, (-1, 1, 1, 1, 1))


def numbers(part: NDArray[Any], type: Type) -> NDArray[Any]:
    if type.dtype:
        return part
    data = np.ascontiguousarray(part).view(np.uint8)
    if type.name not in CACHE_TYPES:
        return data
    with np.errstate(all="ignore"):
        return gguf.dequantize(data, gguf.GGMLQuantizationType(type.id))


def locate(seen: Seen, shape: tuple[int, ...], index: int, tokens: range) -> tuple[int, list[int]]:
    """The token, and ggml's four indices, of an element of a result of `by_token`."""
    row, *element = map(int, np.unravel_index(index, shape))
    if seen.axis is None:
        return tokens[-1], element[::-1]
    element[3 - seen.axis] += (tokens[row] - seen.tokens.start) * shape[4 - seen.axis]
    return tokens[row], element[::-1]
