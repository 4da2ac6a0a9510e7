"""The tables through which ggml sees one device."""

import gc
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.client import FAILED, SUCCESS, Client
from ggml_gpu.backend.plans import Plans
from ggml_gpu.backend.proxy import Proxy
from ggml_gpu.backend.submission import Queue
from ggml_gpu.backend.support import Support
from ggml_gpu.backend.tally import Tally
from ggml_gpu.backend.tensors import label_of
from ggml_gpu.backend.threads import Stream, Threads
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi, text_of
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.callbacks import callback, defer_interrupts, immortal, new_table
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.dispatch import ALIGNMENT
from ggml_gpu.core.errors import ArgumentError, DeviceError, UnsupportedError
from ggml_gpu.core.view import Memory
from ggml_gpu.cpu.profile import checked_threads
from ggml_gpu.runtime.gpu import MAX_MEMORY

NAME = "ggml-gpu"
NEEDS_THREADS = "RPC does not send the client's threads, which decide attention's bits; give exec their --threads"
_API_VERSION = 3
_GPU = 1  # a device's type
_GUID = bytes.fromhex("6d2f8c41a7e94b0d9c35e1f07b68d2a4")


class Backend:
    """A device of ggml, and a proxy for the CPU that works beside it. They live until the process ends."""

    def __init__(self, executor: Executor, cpu: Cpu, original: CpuBackend, client: Client) -> None:
        if not executor.target.profile.modern:
            raise UnsupportedError(f"profile {executor.profile} has only mul_mat, so it cannot run a ggml program")
        self.executor, self.cpu, self.client = executor, cpu, client
        self.planned_at = 0.0  # when the last graph's plan was ready
        self._damaged: set[Memory] = set()  # where a write failed
        self._arenas = Arenas()
        self._streams: dict[int, tuple[Pointer, Stream]] = {}
        self.support = Support(executor.target, cpu.backend, self._arenas, client.loading)
        self.plans = Plans(executor, cpu, self._arenas, client)
        self.queue = Queue(executor.gpu)
        self.proxy = Proxy(executor, cpu, original, client)
        self._name = immortal(ffi.new("char[]", NAME.encode()))
        self._description = immortal(ffi.new("char[]", f"{executor.gpu.adapter.name}, as {executor.profile}".encode()))
        self._make_tables()
        immortal(self)
        defer_interrupts()

    @property
    def profile(self) -> str:
        return self.executor.profile

    @property
    def tally(self) -> Tally:
        """Of all the nodes so far."""
        return self.client.tally

    @property
    def on_gpu(self) -> Counter[str]:
        return self.tally.on_gpu

    @property
    def on_host(self) -> Counter[str]:
        return self.tally.on_host

    @property
    def lacks_remote_threads(self) -> bool:
        return not (self.client.threads or self.executor.target.profile.reference)

    @property
    def allocated(self) -> int:
        """The bytes of the buffers that ggml has asked for."""
        return self._arenas.size

    def _make_tables(self) -> None:
        def name(_: Pointer) -> Pointer:
            return self._name

        fill = self.client.fill
        self.registry = fill(
            new_table("registry"),
            get_name=name,
            get_device_count=lambda _: 1,
            get_device=lambda _, index: self.device,
            get_proc_address=self._extension,
        )
        # There is no host buffer type: programs would prefer it to repack for the CPU's layers, and change their bits.
        self.device = fill(
            new_table("device"),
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
        self._buffer_type = fill(
            new_table("buffer_type"),
            get_name=name,
            get_alignment=lambda _: ALIGNMENT,
            get_max_size=lambda _: self.executor.gpu.buffer_size,
        )
        self._buffer_type_address = address_of(self._buffer_type)
        fill(self._buffer_type, ffi.NULL, alloc_buffer=self._new_buffer)
        self._buffer = fill(new_table("buffer_table"), free_buffer=self._free, get_tensor=self._read)
        self._buffer.get_base = _context_getter(self.cpu.backend.library)
        fill(self._buffer, None, set_tensor=self._write, memset_tensor=self._fill, clear=self._clear)
        self._stream = fill(new_table("backend"), get_name=name, free=self._free_stream)
        fill(self._stream, FAILED, graph_compute=self._compute)
        self._extensions = {
            "ggml_backend_set_n_threads": callback("void(*)(backend *, int)", self._ask_threads),
            "ggml_backend_dev_get_extra_bufts": callback("void *(*)(void *)", self._extra_types),
        }

        self.registry.api_version = _API_VERSION
        self.device.registry = self.registry
        self._buffer_type.device = self._stream.device = self.device
        self._stream.guid = immortal(ffi.new("uint8_t[]", _GUID))

    def _extension(self, _: Pointer, name: Pointer) -> Pointer:
        return self._extensions.get(text_of(name), ffi.NULL)

    def _extra_types(self, _: Pointer) -> Pointer:
        self.client.loading.ask_gpu()
        return ffi.NULL

    def _memory(self, _: Pointer, free: Pointer, total: Pointer) -> None:
        # wgpu cannot tell an adapter's memory. If we said none, a program might keep its model on the CPU.
        free[0], total[0] = MAX_MEMORY - self.executor.gpu.memory_in_use, MAX_MEMORY

    def _properties(self, device: Pointer, properties: Pointer) -> None:
        self.client.loading.look_at_devices()
        values = {"name": self._name, "description": self._description, "type": _GPU, "caps": {"mmap_support": True}}
        properties[0] = ffi.new("device_props *", values)[0]
        self._memory(device, ffi.addressof(properties, "memory_free"), ffi.addressof(properties, "memory_total"))

    def _new_stream(self, _: Pointer, params: Pointer) -> Pointer:
        self.client.loading.end()
        backend = ffi.new("backend *", self._stream[0])
        self._streams[address_of(backend)] = backend, self.client.pairing.add(Stream(None))
        return backend

    def _free_stream(self, backend: Pointer) -> None:
        self.client.pairing.close(self._streams.pop(address_of(backend))[1])

    def _ask_threads(self, backend: Pointer, threads: int) -> None:
        self._streams[address_of(backend)][1].asked = threads

    def _compute(self, backend: Pointer, cgraph: Pointer) -> int:
        if self._damaged:
            raise DeviceError("an earlier write to the GPU failed, so its model or context must be freed")
        if self.lacks_remote_threads and self.client.host.is_remote(cgraph):
            raise ArgumentError(NEEDS_THREADS)
        stream = self._streams[address_of(backend)][1]
        threads = Threads(self.client.threads) if self.client.threads else stream.threads(self.cpu.backend)
        checked_threads(threads.working)
        self.client.pairing.close(stream)
        self.client.admit(cgraph, partial(self._run, threads))
        return SUCCESS

    def _run(self, threads: Threads, cgraph: Pointer) -> None:
        with self.executor.gpu.lock, ExitStack() as while_gpu_works:
            # Tidying up can take far longer than planning, and so waits until the GPU has been started.
            while_gpu_works.callback(self.plans.trim)
            if gc.isenabled():
                gc.disable()
                while_gpu_works.callback(gc.enable)
            plan = self.plans.of(cgraph, threads)
            self.planned_at = time.perf_counter()

            def meanwhile() -> None:
                self.client.count(plan.tally)
                while_gpu_works.close()

            self.queue.compute(plan, meanwhile)

    def _new_buffer(self, kind: Pointer, size: int) -> Pointer:
        memory = Memory(size)
        with self.executor.gpu.lock:
            self.executor.gpu.allocate(memory)
            arena = self._arenas.add(memory, self.client.loading.weights())
            base = ffi.cast("void *", arena.base)
            arena.buffer = self.cpu.backend.library.declared.ggml_backend_buffer_init(kind, self._buffer[0], base, size)
        return arena.buffer

    def _free(self, buffer: Pointer) -> None:
        memory, _ = self._arenas.locate(address_of(buffer.context))
        with self.executor.gpu.lock:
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
        address = address_of(tensor.data)
        if (arena := self._arenas.holding(address)) and not arena.changed:
            self.client.loading.end()
            name = label_of(tensor)
            arena.weights.of_a_model |= self.client.host.is_model_weight(name)
            if name in arena.weights.plain_names:
                arena.weights.plain.add(address)
        self._change(address + offset, self.queue.write, memoryview(ffi.buffer(data, size)))

    def _fill(self, _: Pointer, tensor: Pointer, value: int, offset: int, size: int) -> None:
        self._change(address_of(tensor.data) + offset, self.queue.fill, size, value)

    def _clear(self, buffer: Pointer, value: int) -> None:
        if arena := self._arenas.holding(address_of(buffer.context)):
            arena.changed = True
            self._change(arena.base, self.queue.fill, buffer.size, value)


def _context_getter(library: Library) -> Pointer:
    """A C function that gives a buffer's context: plain memory's `get_base`. ggml calls it thrice for every node."""
    plain = library.declared.ggml_backend_cpu_buffer_from_ptr(ffi.cast("void *", ALIGNMENT), ALIGNMENT)
    getter = plain.table.get_base
    library.declared.ggml_backend_buffer_free(plain)
    return getter
