"""The tables through which ggml sees one device."""

import gc
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.plans import Plans
from ggml_gpu.backend.submission import GraphPlan, Queue
from ggml_gpu.backend.support import Support
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi, text_of
from ggml_gpu.bridge.ggml.callbacks import FATAL, callback, defer_interrupts, immortal
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.dispatch import ALIGNMENT
from ggml_gpu.core.errors import DeviceError, UnsupportedError, describe
from ggml_gpu.core.view import Memory
from ggml_gpu.cpu.profile import checked_threads
from ggml_gpu.runtime.gpu import MAX_MEMORY

log = logging.getLogger(__name__)

NAME = "ggml-gpu"
_API_VERSION = 3
_GPU = 1  # a device's type
_SUCCESS, _FAILED = 0, -1
_GUID = bytes.fromhex("6d2f8c41a7e94b0d9c35e1f07b68d2a4")


class Backend:
    """A device of ggml. It lives until the process ends.

    With `threads`, it plays that many whatever the program asks for. With `check`, the CPU repeats every node.
    """

    def __init__(
        self, executor: Executor, cpu: Cpu, host: Host, threads: int | None = None, check: bool = False
    ) -> None:
        if not executor.target.profile.modern:
            raise UnsupportedError(f"profile {executor.profile} has only mul_mat, so it cannot run a ggml program")
        self.executor, self.cpu, self.threads = executor, cpu, threads
        self.on_error: Callable[[BaseException], object] = _log_error
        self.on_graph: Callable[[Pointer, int], object] = lambda cgraph, threads: None
        self.on_gpu: Counter[str] = Counter()  # the nodes computed so far, by op
        self.on_host: Counter[str] = Counter()
        self.planned_at = 0.0  # when the last graph's plan was ready
        self._told: set[str] = set()  # the ops that the user knows to run on the host
        self._damaged: set[Memory] = set()  # where a write failed
        self._arenas = Arenas()
        self.support = Support(executor.target, cpu, self._arenas, host)
        self.plans = Plans(executor, cpu, self._arenas, host, check)
        self.queue = Queue(executor.gpu)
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

    def _table(
        self, kind: str, failure: object = FATAL, table: Pointer = None, **slots: Callable[..., object]
    ) -> Pointer:
        table = table or immortal(ffi.new(f"{kind} *"))
        for slot, function in slots.items():
            signature = ffi.typeof(getattr(table, slot))
            setattr(table, slot, callback(signature, function, failure, lambda error: self.on_error(error)))
        return table

    def _make_tables(self) -> None:
        def name(_: Pointer) -> Pointer:
            return self._name

        self.registry = self._table(
            "registry",
            get_name=name,
            get_device_count=lambda _: 1,
            get_device=lambda _, index: self.device,
            get_proc_address=self._extension,
        )
        # There is no host buffer type: programs would prefer it to repack for the CPU's layers, and change their bits.
        self.device = self._table(
            "device",
            get_name=name,
            get_description=lambda _: self._description,
            get_memory=self._memory,
            get_type=lambda _: _GPU,
            get_props=self._properties,
            init_backend=self._new_stream,
            get_buffer_type=lambda _: self._buffer_type,
            supports_op=self.support.claims,
            supports_buft=lambda _, kind: kind == self._buffer_type_address,
        )
        self._buffer_type = self._table(
            "buffer_type",
            get_name=name,
            get_alignment=lambda _: ALIGNMENT,
            get_max_size=lambda _: self.executor.gpu.buffer_size,
        )
        self._buffer_type_address = address_of(self._buffer_type)
        self._table("buffer_type", ffi.NULL, self._buffer_type, alloc_buffer=self._new_buffer)
        self._buffer = self._table("buffer_table", free_buffer=self._free, get_tensor=self._read)
        self._buffer.get_base = _context_getter(self.cpu.backend.library)
        self._table(
            "buffer_table", None, self._buffer, set_tensor=self._write, memset_tensor=self._fill, clear=self._clear
        )
        self._streams: dict[int, Pointer] = {}
        self._stream = self._table("backend", get_name=name, free=self._free_stream)
        self._table("backend", _FAILED, self._stream, graph_compute=self._compute)
        self._set_threads = callback("void(*)(backend *, int)", _set_threads)

        self.registry.api_version = _API_VERSION
        self.device.registry = self.registry
        self._buffer_type.device = self._stream.device = self.device
        self._stream.guid = immortal(ffi.new("uint8_t[]", _GUID))
        self._stream.threads = self.executor.threads

    def _extension(self, _: Pointer, name: Pointer) -> Pointer:
        return self._set_threads if text_of(name) == "ggml_backend_set_n_threads" else ffi.NULL

    def _memory(self, _: Pointer, free: Pointer, total: Pointer) -> None:
        # wgpu cannot tell an adapter's memory. If we said none, a program might keep its model on the CPU.
        free[0], total[0] = MAX_MEMORY - self.executor.gpu.memory_in_use, MAX_MEMORY

    def _properties(self, device: Pointer, properties: Pointer) -> None:
        values = {"name": self._name, "description": self._description, "type": _GPU, "caps": {"mmap_support": True}}
        properties[0] = ffi.new("device_props *", values)[0]
        self._memory(device, ffi.addressof(properties, "memory_free"), ffi.addressof(properties, "memory_total"))

    def _new_stream(self, _: Pointer, params: Pointer) -> Pointer:
        stream = ffi.new("backend *", self._stream[0])
        self._streams[address_of(stream)] = stream
        return stream

    def _free_stream(self, stream: Pointer) -> None:
        del self._streams[address_of(stream)]

    def _compute(self, stream: Pointer, cgraph: Pointer) -> int:
        if self._damaged:
            raise DeviceError("an earlier write to the GPU failed, so its model or context must be freed")
        threads = self.threads or checked_threads(stream.threads)
        try:
            with self.executor.gpu.lock, ExitStack() as while_gpu_works:
                # Tidying up can take far longer than planning, and so waits until the GPU has been started.
                while_gpu_works.callback(self.plans.trim)
                if gc.isenabled():
                    gc.disable()
                    while_gpu_works.callback(gc.enable)
                plan = self.plans.of(cgraph, threads)
                self.planned_at = time.perf_counter()
                self.queue.compute(plan, while_gpu_works.close)
                self.on_gpu.update(plan.on_gpu)
                self.on_host.update(plan.on_host)
                if plan.on_host.keys() - self._told:
                    self._tell(plan)
        finally:
            self.on_graph(cgraph, threads)
        return _SUCCESS

    def _tell(self, plan: GraphPlan) -> None:
        self._told |= plan.on_host.keys()
        counts = ", ".join(f"{op} {count:,}" for op, count in sorted(plan.on_host.items()))
        on_host, total = plan.on_host.total(), plan.on_host.total() + plan.on_gpu.total()
        log.warning("%s: the CPU computes %s of a graph's %s nodes: %s", NAME, f"{on_host:,}", f"{total:,}", counts)

    def _new_buffer(self, kind: Pointer, size: int) -> Pointer:
        memory = Memory(size)
        with self.executor.gpu.lock:
            self.executor.gpu.allocate(memory)
            arena = self._arenas.add(memory)
            base = ffi.cast("void *", arena.base)
            arena.buffer = self.cpu.backend.library.declared.ggml_backend_buffer_init(kind, self._buffer[0], base, size)
        return arena.buffer

    def _free(self, buffer: Pointer) -> None:
        memory, _ = self._arenas.locate(address_of(buffer.context))
        with self.executor.gpu.lock:
            self.support.forget()
            self.plans.forget(memory)
            self.queue.forget(memory)
            self._damaged.discard(memory)
            self._arenas.remove(address_of(buffer.context))
            self.executor.gpu.free(memory)

    def _read(self, _: Pointer, tensor: Pointer, data: Pointer, offset: int, size: int) -> None:
        memory, start = self._arenas.locate(address_of(tensor.data) + offset)
        if memory in self._damaged:
            raise DeviceError("a tensor was read after a write to the GPU had failed")
        self.queue.read(memory, start, memoryview(ffi.buffer(data, size)))

    def _change(self, address: int, change: Callable[..., None], *arguments: object) -> None:
        """A write cannot report its failure, so the next graph does."""
        memory, start = self._arenas.locate(address)
        try:
            change(memory, start, *arguments)
        except BaseException:
            self._damaged.add(memory)
            raise

    def _write(self, _: Pointer, tensor: Pointer, data: Pointer, offset: int, size: int) -> None:
        self._change(address_of(tensor.data) + offset, self.queue.write, memoryview(ffi.buffer(data, size)))

    def _fill(self, _: Pointer, tensor: Pointer, value: int, offset: int, size: int) -> None:
        self._change(address_of(tensor.data) + offset, self.queue.fill, size, value)

    def _clear(self, buffer: Pointer, value: int) -> None:
        if arena := self._arenas.holding(address_of(buffer.context)):
            arena.changed = True
            self._change(arena.base, self.queue.fill, buffer.size, value)


def _log_error(error: BaseException) -> None:
    log.error("%s: error: %s", NAME, describe(error))


def _context_getter(library: Library) -> Pointer:
    """A C function that gives a buffer's context: plain memory's `get_base`. ggml calls it thrice for every node."""
    plain = library.declared.ggml_backend_cpu_buffer_from_ptr(ffi.cast("void *", ALIGNMENT), ALIGNMENT)
    getter = plain.table.get_base
    library.declared.ggml_backend_buffer_free(plain)
    return getter


def _set_threads(stream: Pointer, threads: int) -> None:
    stream.threads = threads
