"""The real ggml of March 2023, behind the same calls as the Python API."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import cffi
import numpy as np
from numpy.typing import NDArray

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.core.arrays import layout_of

_TYPE_IDS = {"f16": 5, "f32": 6}
_ffi = cffi.FFI()
_ffi.cdef("""
    typedef struct {
        int type, dimensions, ne[4]; size_t nb[4]; int op; bool is_param; void *sources[7];
        int tasks, runs; int64_t times[2]; void *data;
    } tensor;
    typedef struct { int nodes, leaves, threads; size_t work_size; void *rest[1 + 3 * 4096 + 3]; } graph;
    typedef struct { size_t size; void *memory; } init_params;
    void *ggml_init(init_params);
    void ggml_free(void *);
    tensor *ggml_new_tensor(void *, int type, int dimensions, const int *ne);
    tensor *ggml_view_tensor(void *, const tensor *);
    tensor *ggml_transpose(void *, tensor *);
    tensor *ggml_permute(void *, tensor *, int, int, int, int);
    tensor *ggml_mul_mat(void *, tensor *, tensor *);
    void ggml_build_forward_expand(graph *, tensor *);
    void ggml_graph_compute(void *, graph *);
""")
_ARENA = 4 << 30  # address space; only what a case touches becomes memory


@functools.cache
def _library() -> Any:
    return _ffi.dlopen(str(builds.ggml_2023()))


class Oracle2023:
    """The tensors of one case. Use it in a `with` block."""

    def __init__(self, threads: int) -> None:
        self._lib, self._threads = _library(), threads
        self._arena = np.empty(_ARENA, np.uint8)
        self._context = self._lib.ggml_init((_ARENA, _ffi.from_buffer(self._arena.data)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._lib.ggml_free(self._context)

    def __getattr__(self, op: str) -> Callable[..., Any]:
        return functools.partial(getattr(self._lib, f"ggml_{op}"), self._context)

    def tensor(self, array: NDArray[Any], type: str | None = None, *, weight: bool = False) -> Any:
        kind, ne = layout_of(array, type)
        tensor = self._lib.ggml_new_tensor(self._context, _TYPE_IDS[kind.name], 4, (*ne, 1, 1, 1)[:4])
        _ffi.memmove(tensor.data, np.ascontiguousarray(array).data, array.nbytes)
        return tensor

    def view_3d(self, a: Any, ne0: int, ne1: int, ne2: int, nb1: int, nb2: int, offset: int) -> Any:
        """This ggml has no such function, but its kernels take any strides."""
        view = self._lib.ggml_view_tensor(self._context, a)
        view.ne, view.nb = (ne0, ne1, ne2, 1), (a.nb[0], nb1, nb2, nb2 * ne2)
        view.data = _ffi.cast("char *", a.data) + offset
        return view

    def prepare(self, tensor: Any) -> Callable[[], object]:
        """A function that computes the tensor."""
        graph = _ffi.new("graph *", {"threads": self._threads})
        self._lib.ggml_build_forward_expand(graph, tensor)
        return functools.partial(self._lib.ggml_graph_compute, self._context, graph)

    def read(self, tensor: Any) -> NDArray[Any]:
        self.prepare(tensor)()
        data: Any = _ffi.buffer(tensor.data, 4 * math.prod(tensor.ne))
        return np.frombuffer(data, np.float32).copy()
