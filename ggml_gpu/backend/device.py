"""The tables through which ggml sees one device."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend import graphs
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.cpus import Cpu
from ggml_gpu.backend.runner import Runner
from ggml_gpu.bridge.ggml.abi import address_of, ffi, text_of
from ggml_gpu.bridge.ggml.callbacks import FATAL, callback, defer_interrupts, immortal
from ggml_gpu.core.errors import DeviceError, UnsupportedError, describe
from ggml_gpu.core.view import Memory
from ggml_gpu.cpu.profile import checked_threads
from ggml_gpu.runtime.gpu import MAX_MEMORY
from ggml_gpu.runtime.shaders import ALIGNMENT

log = logging.getLogger(__name__)

NAME = "ggml-gpu"
_API_VERSION = 3
_GPU = 1  # a device's type
_SUCCESS, _FAILED = 0, -1
_GUID = bytes.fromhex("6d2f8c41a7e94b0d9c35e1f07b68d2a4")
# llama.cpp asks for each of these once, and builds another graph, with other bits, if it is refused.
_PROBED_OPS = ("flash_attn_ext", "dsv4_hc_pre", "dsv4_hc_comb", "dsv4_hc_post", "top_k_mask")


class Backend:
    """A device of ggml. It lives until the process ends.

    With `threads`, it plays that many whatever the program asks for. With `check`, the CPU repeats every node.
    """

    def __init__(self, executor: Executor, cpu: Cpu, threads: int | None = None, check: bool = False) -> None:
        if not executor.target.profile.modern:
            raise UnsupportedError(f"profile {executor.profile} has only mul_mat, so it cannot run a ggml program")
        self.executor, self.cpu, self.threads = executor, cpu, threads
        self.on_error: Callable[[BaseException], object] = lambda error: log.error(
            "%s: error: %s", NAME, describe(error)
        )
        self.on_graph: Callable[[Any, int], object] = lambda cgraph, threads: None
        self._spoilt: set[Memory] = set()  # where a write failed
        self._arenas = Arenas()
        self.runner = Runner(executor, cpu, self._arenas, check)
        self._name = immortal(ffi.new("char[]", NAME.encode()))
        self._description = immortal(ffi.new("char[]", f"{executor.gpu.adapter.name}, as {executor.profile}".encode()))
        self._make_tables()
        immortal(self)
        defer_interrupts()

    @property
    def profile(self) -> str:
        return self.executor.profile

    @property
    def allocated(self) -> int:
        """The bytes of the buffers that ggml has asked for."""
        return self._arenas.size

    @contextmanager
    def reporting_to(self, listener: Callable[[BaseException], object]) -> Iterator[None]:
        """For a caller that will raise the failures itself."""
        previous, self.on_error = self.on_error, listener
        try:
            yield
        finally:
            self.on_error = previous

    def _table(self, kind: str, failure: Any = FATAL, table: Any = None, **slots: Callable[..., Any]) -> Any:
        table = table or immortal(ffi.new(f"{kind} *"))
        for slot, function in slots.items():
            signature = ffi.typeof(getattr(table, slot))
            setattr(table, slot, callback(signature, function, failure, lambda error: self.on_error(error)))
        return table

    def _make_tables(self) -> None:
        def name(_: Any) -> Any:
            return self._name

        self.registry = self._table(
            "registry",
            get_name=name,
            get_device_count=lambda _: 1,
            get_device=lambda _, index: self.device,
            get_proc_address=self._extension,
        )
        # There is no host buffer type: it would take the place of repack for the layers on the CPU.
        self.device = self._table(
            "device",
            get_name=name,
            get_description=lambda _: self._description,
            get_memory=self._memory,
            get_type=lambda _: _GPU,
            get_props=self._properties,
            init_backend=self._new_stream,
            get_buffer_type=lambda _: self._buffer_type,
            supports_op=self._supports,
            supports_buft=lambda _, kind: kind == self._buffer_type,
        )
        self._buffer_type = self._table(
            "buffer_type",
            get_name=name,
            get_alignment=lambda _: ALIGNMENT,
            get_max_size=lambda _: self.executor.gpu.buffer_size,
        )
        self._table("buffer_type", ffi.NULL, self._buffer_type, alloc_buffer=self._new_buffer)
        self._buffer = self._table(
            "buffer_table", free_buffer=self._free, get_base=lambda buffer: buffer.context, get_tensor=self._read
        )
        self._table(
            "buffer_table", None, self._buffer, set_tensor=self._write, memset_tensor=self._fill, clear=self._clear
        )
        self._streams: dict[int, Any] = {}
        self._stream = self._table("backend", get_name=name, free=self._free_stream)
        self._table("backend", _FAILED, self._stream, graph_compute=self._compute)
        self._set_threads = callback("void(*)(backend *, int)", _set_threads)

        self.registry.api_version = _API_VERSION
        self.device.registry = self.registry
        self._buffer_type.device = self._stream.device = self.device
        self._stream.guid = immortal(ffi.new("uint8_t[]", _GUID))
        self._stream.threads = self.executor.threads

    def _extension(self, _: Any, name: Any) -> Any:
        return self._set_threads if text_of(name) == "ggml_backend_set_n_threads" else ffi.NULL

    def _memory(self, _: Any, free: Any, total: Any) -> None:
        # wgpu cannot tell an adapter's memory. If we said none, llama.cpp's --fit would keep the model on the CPU.
        free[0], total[0] = MAX_MEMORY - self.executor.gpu.memory_in_use, MAX_MEMORY

    def _properties(self, device: Any, properties: Any) -> None:
        values = {"name": self._name, "description": self._description, "type": _GPU, "caps": {"mmap_support": True}}
        properties[0] = ffi.new("device_props *", values)[0]
        self._memory(device, ffi.addressof(properties, "memory_free"), ffi.addressof(properties, "memory_total"))

    def _new_stream(self, _: Any, params: Any) -> Any:
        stream = ffi.new("backend *", self._stream[0])
        self._streams[address_of(stream)] = stream
        return stream

    def _free_stream(self, stream: Any) -> None:
        del self._streams[address_of(stream)]

    def _supports(self, _: Any, tensor: Any) -> bool:
        """What we lack goes to ggml's scheduler only if its CPU is the profile, and only if it can be moved."""
        reader = graphs.Reader(self.cpu.library, self._arenas)
        op, target = reader.op(address_of(tensor)), self.executor.target
        if op in graphs.VIEW_OPS or not self.runner.refusal(reader.node(address_of(tensor), op), target):
            return True
        if self.cpu.profile is not target.profile:
            return True  # the runner computes it on the host, or stops and names it
        placed = self._arenas.holding(address_of(tensor.view_src.data)) if tensor.view_src else None
        return op in _PROBED_OPS or placed is not None

    def _compute(self, stream: Any, cgraph: Any) -> int:
        if self._spoilt:
            raise DeviceError("an earlier write to the GPU failed, so its model or context must be freed")
        threads = self.threads or checked_threads(stream.threads)
        try:
            self.runner.compute(cgraph, threads)
        finally:
            self.on_graph(cgraph, threads)
        return _SUCCESS

    def _new_buffer(self, kind: Any, size: int) -> Any:
        memory = Memory(size)
        with self.executor.gpu.lock:
            self.executor.gpu.allocate(memory)
            base = ffi.cast("void *", self._arenas.add(memory).base)
        return self.cpu.library.declared.ggml_backend_buffer_init(kind, self._buffer[0], base, size)

    def _free(self, buffer: Any) -> None:
        memory, _ = self._arenas.locate(address_of(buffer.context))
        self.runner.forget(memory)
        self._spoilt.discard(memory)
        self._arenas.remove(address_of(buffer.context))

    def _read(self, _: Any, tensor: Any, data: Any, offset: int, size: int) -> None:
        memory, start = self._arenas.locate(address_of(tensor.data) + offset)
        if memory in self._spoilt:
            raise DeviceError("a tensor was read after a write to the GPU had failed")
        self.runner.read(memory, start, memoryview(ffi.buffer(data, size)))

    def _change(self, address: int, change: Callable[..., None], *arguments: Any) -> None:
        """A write cannot report its failure, so the next graph does."""
        memory, start = self._arenas.locate(address)
        try:
            change(memory, start, *arguments)
        except BaseException:
            self._spoilt.add(memory)
            raise

    def _write(self, _: Any, tensor: Any, data: Any, offset: int, size: int) -> None:
        self._change(address_of(tensor.data) + offset, self.runner.write, memoryview(ffi.buffer(data, size)))

    def _fill(self, _: Any, tensor: Any, value: int, offset: int, size: int) -> None:
        self._change(address_of(tensor.data) + offset, self.runner.fill, size, value)

    def _clear(self, buffer: Any, value: int) -> None:
        if arena := self._arenas.holding(address_of(buffer.context)):
            arena.changed = True
            self._change(arena.base, self.runner.fill, buffer.size, value)


def _set_threads(stream: Any, threads: int) -> None:
    stream.threads = threads
