"""The real ggml, behind the same calls as the Python API, so that one case runs on both."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count, takewhile
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import VIEW_OPS, Library
from ggml_gpu.bridge.ggml.threads import count_threads
from ggml_gpu.core.arrays import layout_of
from ggml_gpu.core.enums import ENUMS, ROPE_MODES, SCALE_FLAGS
from ggml_gpu.core.errors import OracleError
from ggml_gpu.core.types import BY_ID, BY_NAME, F32, I32, Type

_MAX_TENSORS = 2048
# Keywords of the Python API, and the functions of ggml that set the same on a result.
_SETTERS = {"sinks": "soft_max_add_sinks", "n_offs": "rope_set_offset", "truncate": "rope_set_truncate"}


def _enum_value(name: str) -> int:
    if name in BY_NAME:
        return BY_NAME[name].id
    if name in ROPE_MODES:
        return ROPE_MODES[name]
    name, *flags = name.split("|")
    value = next(choices.index(name) for choices in ENUMS.values() if name in choices)
    return value + sum(SCALE_FLAGS[flag] for flag in flags)


class Oracle:
    """A CPU backend of ggml 1.0.0 and the tensors of one case. Use it in a `with` block."""

    def __init__(
        self, library: Library, registry: Pointer, threads: int, repack: bool, reference: bool = False
    ) -> None:
        self._library, self._lib, self._registry, self._repack = library, library.declared, registry, repack
        self._cleanup = ExitStack()
        self._stacked_weights: dict[Pointer, tuple[NDArray[Any], str | None]] = {}
        self._cleanup.enter_context(library.logging_to(lambda level, text: None))  # repack reports every tensor
        self._device = self._lib.ggml_backend_reg_dev_get(registry, 0)
        self._backend = self._lib.ggml_backend_dev_init(self._device, ffi.NULL)
        self._cleanup.callback(self._lib.ggml_backend_free, self._backend)
        self._extension("ggml_backend_set_n_threads", "void(*)(void *, int)")(self._backend, threads)
        self._extension("ggml_backend_cpu_set_use_ref", "void(*)(void *, bool)")(self._backend, reference)
        self._context = self._lib.ggml_init((_MAX_TENSORS * 1024, ffi.NULL, True))
        self._cleanup.callback(self._lib.ggml_free, self._context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def call(*arguments: Any, **settings: Any) -> Pointer:
            result = self._op(op, self._context, *arguments)
            for keyword, value in settings.items():
                self._op(_SETTERS[keyword], result, value)
            return result

        return call

    def tensor(self, array: NDArray[Any], type: str | None = None, *, weight: bool = False) -> Pointer:
        tensor = self._loaded(array, type, "mul_mat" if weight and array.ndim == 2 else None)
        if weight and array.ndim == 3:
            self._stacked_weights[tensor] = array, type
        return tensor

    def mul_mat_id(self, experts: Pointer, b: Pointer, ids: Pointer) -> Pointer:
        """llama.cpp repacks a stack of matrices only if it loads it for this op."""
        if experts in self._stacked_weights and experts.ne[2] > 1:
            experts = self._loaded(*self._stacked_weights[experts], "mul_mat_id")
        return self._op("mul_mat_id", self._context, experts, b, ids)

    def _loaded(self, array: NDArray[Any], type: str | None, op: str | None) -> Pointer:
        """`op` is given for a weight."""
        kind, ne = layout_of(array, type)
        tensor = self._new_tensor(kind, *ne)
        buffer_type = self._buffer_type_for(tensor, op)
        buffer = self._new_buffer(buffer_type, self._lib.ggml_backend_buft_get_alloc_size(buffer_type, tensor) + 64)
        self._lib.ggml_backend_tensor_alloc(buffer, tensor, self._lib.ggml_backend_buffer_get_base(buffer))
        self._lib.ggml_backend_tensor_set(tensor, ffi.from_buffer(np.ascontiguousarray(array).data), 0, array.nbytes)
        return tensor

    def _buffer_type_for(self, weight: Pointer, op: str | None) -> Pointer:
        """As llama.cpp chooses: the first extra buffer type in which the CPU supports the op, or plain memory."""
        if op and self._repack:
            ids = [self._new_tensor(I32, 1)] if op == "mul_mat_id" else []
            probe = self._op(op, self._context, weight, self._new_tensor(F32, weight.ne[0], 1), *ids)
            for buffer_type in self.extra_types():
                weight.buffer = self._new_buffer(buffer_type, 0)
                supported = self._lib.ggml_backend_dev_supports_op(self._device, probe)
                weight.buffer = ffi.NULL
                if supported:
                    return buffer_type
        return self._lib.ggml_backend_cpu_buffer_type()

    def flash_attn_ext_add_sinks(self, a: Pointer, sinks: Pointer) -> Pointer:
        """ggml's own takes no context, and changes `a`."""
        self._op("flash_attn_ext_add_sinks", a, sinks)
        return a

    def mul_mat_set_hint(self, product: Pointer, hint: str) -> Pointer:
        """ggml's own takes no context, and changes `product`."""
        self._op("mul_mat_set_hint", product, hint)
        return product

    def ops_of(self, tensor: Pointer) -> set[str]:
        """Those that compute the tensor."""
        own = {self._library.op_name(tensor.op, ffi.buffer(tensor.op_params)[:])} - VIEW_OPS
        return own.union(*(self.ops_of(one) for one in tensor.src if one and one != tensor))  # a cast is its own source

    def prepare(self, tensor: Pointer) -> Callable[[], object]:
        """A function that computes the tensor."""
        graph = self._lib.ggml_new_graph(self._context)
        self._lib.ggml_build_forward_expand(graph, tensor)
        buffer = self._lib.ggml_backend_alloc_ctx_tensors(self._context, self._backend)
        self._cleanup.callback(self._lib.ggml_backend_buffer_free, buffer)
        return functools.partial(self._compute, graph)

    def compute_node(self, tensor: Pointer) -> None:
        """Computes one tensor from its sources, all of which lie in the caller's memory."""
        graph = self._lib.ggml_new_graph_custom(self._context, 1, False)
        self._lib.ggml_graph_add_node(graph, tensor)
        self._compute(graph)

    def _compute(self, graph: Pointer) -> None:
        if self._lib.ggml_backend_graph_compute(self._backend, graph):
            raise OracleError("the real ggml failed to compute a graph")

    def granted_threads(self) -> int:
        return count_threads(self._library, self._compute)

    def read(self, tensor: Pointer) -> NDArray[Any]:
        """The flat elements of a contiguous tensor."""
        self.prepare(tensor)()
        data: Any = ffi.buffer(tensor.data, self._lib.ggml_nbytes(tensor))
        return np.frombuffer(data, BY_ID[tensor.type].dtype or "uint8").copy()

    def _op(self, name: str, context: Pointer, *given: Any) -> Pointer:
        arguments = [_enum_value(x) if isinstance(x, str) else ffi.NULL if x is None else x for x in given]
        arguments = [ffi.new("int[]", x) if isinstance(x, tuple) else x for x in arguments]
        # On x86-64 an integer of any width travels as 64 bits, so the arguments' own types give the signature.
        kinds = ["float" if isinstance(x, float) else "int64_t" if isinstance(x, int) else "void *" for x in arguments]
        function = self._library.function(f"ggml_{name}", f"tensor *(*)({', '.join(['void *', *kinds])})")
        return function(context, *arguments)

    def _extension(self, name: str, signature: str) -> Pointer:
        return self._library.extension(self._registry, name, signature)

    def extra_types(self) -> list[Pointer]:
        """The CPU's buffer types for weights, best first."""
        listed = self._extension("ggml_backend_dev_get_extra_bufts", "void **(*)(void *)")(self._device)
        return list(takewhile(bool, (listed[index] for index in count())))

    def _new_tensor(self, kind: Type, *ne: int) -> Pointer:
        return self._lib.ggml_new_tensor(self._context, kind.id, len(ne), ne)

    def _new_buffer(self, buffer_type: Pointer, size: int) -> Pointer:
        buffer = self._lib.ggml_backend_buft_alloc_buffer(buffer_type, size)
        if not buffer:
            raise OracleError("the real ggml is out of memory")
        self._cleanup.callback(self._lib.ggml_backend_buffer_free, buffer)
        return buffer
