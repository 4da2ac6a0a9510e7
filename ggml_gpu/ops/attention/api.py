"""flash_attn_ext in the Python API."""

import math
from dataclasses import replace

from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor, Work
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.attention import kernels
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params

__all__ = ["flash_attn_ext", "flash_attn_ext_add_sinks", "flash_attn_ext_rows"]

_OP = "flash_attn_ext"


def flash_attn_ext(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float, max_bias: float, logit_softcap: float
) -> Tensor:
    """softmax(q @ k.T * scale + mask) @ v.

    In NumPy's order, `q` is (streams, heads, queries, size), `k` and `v` are (streams, heads, keys, size) and may
    have fewer heads, and `mask` is f16 (streams, heads, queries, keys) and may have fewer streams and heads.
    The result is (streams, queries, heads, size of v). A `max_bias` above 0 turns on ALiBi, and a `logit_softcap`
    other than 0 the soft cap.
    """
    return flash_attn_ext_rows(q, k, v, mask, None, scale, max_bias, logit_softcap)


def flash_attn_ext_rows(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    kv_rows: Tensor | None,
    scale: float,
    max_bias: float,
    logit_softcap: float,
) -> Tensor:
    """As flash_attn_ext, where the streams share `k` and `v`, and i32 `kv_rows` (streams, keys) lists each one's rows.

    A negative row is padding, which `mask` must hide. A row past the end reads the last.
    """
    expect_tensors(_OP, q, k, v, *(tensor for tensor in (mask, kv_rows) if tensor is not None))
    params = op_params(_OP, "3f", scale, max_bias, logit_softcap)
    shapes = f"{_OP}: q {q.shape}, k {k.shape} and v {v.shape} do not match"
    expect(q.ne[0] == k.ne[0], f"{shapes}: the rows of q and k have {q.ne[0]} and {k.ne[0]} elements")
    expect(k.ne[1] == v.ne[1], f"{shapes}: there are {k.ne[1]} keys and {v.ne[1]} values")
    expect(_repeats(k, q, 2) and _repeats(v, q, 2), f"{shapes}: q's heads must be a multiple of the others'")
    streams = q.ne[3] if kv_rows is None else 1
    expect(k.ne[3] == v.ne[3] == streams, f"{shapes}: k and v must have {streams} along ggml's last axis")
    if kv_rows is not None:
        expect(kv_rows.ne[1:] == (q.ne[3], 1, 1), f"{_OP}: kv_rows {kv_rows.shape} needs a row for each stream of q")
    if mask is not None:
        keys = k.ne[1] if kv_rows is None else kv_rows.ne[0]
        expect(
            mask.ne[0] >= keys and mask.ne[1] >= q.ne[1] and _repeats(mask, q, 2) and _repeats(mask, q, 3),
            f"{_OP}: the mask {mask.shape} does not cover q {q.shape} and {keys} keys",
        )
    else:
        expect(kv_rows is None and not max_bias > 0, f"{_OP}: kv_rows and max_bias need a mask")
    out = View.packed(F32, (v.ne[0], q.ne[2], q.ne[1], q.ne[3]))
    return apply(_OP, out, max(q.ndim, 3), q, k, v, mask, None, kv_rows, params=params)


def flash_attn_ext_add_sinks(a: Tensor, sinks: Tensor) -> Tensor:
    """The attention `a`, which must not have been read yet, with an f32 score for each head that takes weight."""
    name = "flash_attn_ext_add_sinks"
    expect_tensors(name, a, sinks)
    node = a.work.node
    expect(node and node.op == _OP and node.out == a.view, f"{name} takes a result of {_OP} that has not been read")
    assert node
    expect(node.optional(4) is None, f"{name}: this attention has sinks already")
    expect(sinks.device is a.device, f"{name}: the tensors belong to different devices")
    expect(sinks.ne[0] == math.prod(sinks.ne) == a.ne[1], f"{name}: {a.ne[1]} heads need a vector of as many sinks")
    node = replace(node, out=View.packed(F32, a.ne), sources=(*node.sources[:4], sinks.view, node.sources[5]))
    a.device.check(node)
    return Tensor(a.device, node.out, a.ndim, Work(node, [*a.work.after, sinks.work]))


def _repeats(short: Tensor, long: Tensor, axis: int) -> bool:
    return short.ne[axis] > 0 and long.ne[axis] % short.ne[axis] == 0


Op(kernels.check, kernels.plan).register(_OP)
