"""Linear attention: recurrences in which each head's state is a square matrix."""

from dataclasses import replace

import numpy as np

from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_shapes, expect_tensors, op_params
from ggml_gpu.ops.recurrent.scan import Scan, scanning
from ggml_gpu.ops.target import Target

__all__ = ["gated_delta_net", "gated_linear_attn", "rwkv_wkv6", "rwkv_wkv7"]


def gated_delta_net(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, K: int = 1) -> Tensor:
    """The gated delta rule: a row of outputs for each token and sequence, then the states after the last `K` tokens.

    By ne, `v` is (element, head, token, sequence), and `state` (element, element, head, sequence). `q` and `k` may
    have fewer heads and sequences than `v`. `beta` has one element for each row of `v`, and `g` one or all.
    The newest state comes first, and any that is older than the first token is undefined.
    Each operand, and the result, must fit one of the adapter's bindings; so too for the other recurrences.
    """
    op = "gated_delta_net"
    expect_tensors(op, q, k, v, g, beta, state)
    params = op_params(op, "i", K)
    size, heads, tokens, sequences = v.ne
    expect_shapes(
        op,
        q=(q, (size, q.ne[1], tokens, q.ne[3])),
        k=(k, (size, k.ne[1], tokens, k.ne[3])),
        g=(g, (1 if g.ne[0] == 1 else size, heads, tokens, sequences)),
        beta=(beta, (1, heads, tokens, sequences)),
        state=(state, (size, size, heads, sequences)),
    )
    expect(K >= 1, f"{op}: it cannot keep {K} states")
    out = View.packed(F32, (size * heads, (tokens + int(K) * size) * sequences))
    return apply(op, out, 2, q, k, v, g, beta, state, params=params)


def rwkv_wkv6(k: Tensor, v: Tensor, r: Tensor, tf: Tensor, td: Tensor, state: Tensor) -> Tensor:
    """RWKV-6: a row of outputs for each token, then the new states.

    By ne, `tf` is (element, head) and the others (element, head, token). `state` has a row for each sequence,
    and the sequences share the tokens evenly.
    """
    expect_tensors("rwkv_wkv6", k, tf)
    expect(tf.view.elements == k.ne[0] * k.ne[1], f"rwkv_wkv6: {tf.view} is not one token of {k.view}")
    return apply("rwkv_wkv6", _result("rwkv_wkv6", state, k=k, v=v, r=r, td=td), 2, k, v, r, tf, td, state)


def rwkv_wkv7(r: Tensor, w: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, state: Tensor) -> Tensor:
    """RWKV-7, shaped as `rwkv_wkv6`. The CPU needs heads of a multiple of 32 elements, or of 64 with AVX-512."""
    return apply("rwkv_wkv7", _result("rwkv_wkv7", state, r=r, w=w, k=k, v=v, a=a, b=b), 2, r, w, k, v, a, b, state)


def gated_linear_attn(k: Tensor, v: Tensor, q: Tensor, g: Tensor, state: Tensor, scale: float) -> Tensor:
    """Gated linear attention, shaped as `rwkv_wkv6`."""
    op = "gated_linear_attn"
    return apply(op, _result(op, state, k=k, v=v, q=q, g=g), 2, k, v, q, g, state, params=op_params(op, "f", scale))


def _result(op: str, state: Tensor, **operands: Tensor) -> View:
    expect_tensors(op, state, *operands.values())
    size, heads, tokens = ne = operands["k"].ne[:3]
    sequences = state.ne[1]
    expect_shapes(op, **{name: (operand, ne) for name, operand in operands.items()})
    fits = state.view.elements == size * size * heads * sequences
    expect(fits, f"{op}: a state has {size * size * heads} elements for each sequence, unlike {state.view}")
    return View.packed(F32, (size * heads, tokens + size * sequences))


def _delta_scan(node: Node, target: Target) -> Scan:
    views = {name: node.source(i) for i, name in enumerate(("q", "k", "v", "g", "beta", "state"))}
    size, heads, tokens, sequences = views["v"].ne
    for ne in (views["q"].ne, views["k"].ne):
        serves = ne[0] == size and ne[1] and ne[2] >= tokens and ne[3] and sequences % ne[3] == 0
        require(serves, "q and k must serve every row of v")
    require(all(views[name].ne[1:] == views["v"].ne[1:] for name in ("g", "beta")), "g and beta must match v")
    by_element = views["g"].ne[0] != 1
    order = target.profile.dot["f32"]
    scale = float(np.float32(1) / np.sqrt(np.float32(max(size, 1))))
    scan = Scan(views, size, size, heads, tokens, sequences, 2 + by_element, order.tree, order.tail_vector)
    return replace(scan, kept=node.unpack("i")[0], by_element=by_element, params={"scale": scale})


def _scan_of(node: Node, *names: str) -> Scan:
    """For the ops whose operands have all the sequences' tokens along one axis. The state follows those named."""
    state = node.source(len(names))
    size, heads, tokens = node.source(0).ne[:3]
    sequences = state.ne[1]
    require(sequences and tokens % sequences == 0, "the sequences must share the tokens evenly")
    views = {"state": state}
    for index, name in enumerate(names):
        view = node.source(index)
        require(view.contiguous, "the operands must be contiguous")
        ne = (size, heads) if name == "tf" else (size, heads, tokens // sequences, sequences)
        views[name] = View.packed(view.type, ne, view.memory, view.offset)
    return Scan(views, size, size, heads, tokens // sequences, sequences, vectors=len(names) - 1)


def _wkv7_scan(node: Node, target: Target) -> Scan:
    order = target.profile.dot["f32"]
    require(node.source(0).ne[0] % order.lanes == 0, f"the CPU overruns a head that is not a multiple of {order.lanes}")
    return replace(_scan_of(node, *"rwkvab"), tree=order.tree)


def _gated_scan(node: Node, target: Target) -> Scan:
    vectorised = node.source(0).ne[0] // target.profile.vector * target.profile.vector
    return replace(_scan_of(node, *"kvqg"), params={"scale": node.unpack("f")[0], "vectorised": vectorised})


scanning(_delta_scan).register("gated_delta_net")
scanning(lambda node, target: _scan_of(node, "k", "v", "r", "tf", "td")).register("rwkv_wkv6")
scanning(_wkv7_scan).register("rwkv_wkv7")
scanning(_gated_scan).register("gated_linear_attn")
