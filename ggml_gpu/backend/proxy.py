"""The device that stands between a program and its CPU backend, under that backend's name.

It hears what the program asks of the CPU, counts the nodes that are left to it, and holds them to the profile.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.client import FAILED, SUCCESS, Client
from ggml_gpu.backend.cpu_graphs import CpuGraphs
from ggml_gpu.backend.cpu_weights import CpuWeights
from ggml_gpu.backend.threads import Stream, Threads
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, text_of
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.callbacks import callback, new_table
from ggml_gpu.bridge.ggml.threads import count_threads
from ggml_gpu.cases.cpus import Cpu

_SETTERS = {
    "ggml_backend_set_n_threads": "void(*)(backend *, int)",
    "ggml_backend_cpu_set_threadpool": "void(*)(backend *, void *)",
    "ggml_backend_cpu_set_use_ref": "void(*)(backend *, bool)",
}


@dataclass
class _Real:
    """An instance of the CPU backend."""

    stream: Stream
    compute: Callable[[Pointer], int]
    free: Callable[[Pointer], None]
    pool: int = 0  # of threads
    lookup: int | None = None  # the last graph that only looked up the input, and its nodes
    lookups: int = 0


class Proxy:
    """`cpu` does the work. It may be another than the `original` that the program loaded."""

    def __init__(self, executor: Executor, cpu: Cpu, original: CpuBackend, client: Client) -> None:
        self._cpu, self._client, self._profile = cpu.backend, client, executor.target.profile
        self._library, self._reals = cpu.backend.library, dict[int, _Real]()
        self._weights = CpuWeights(cpu, executor.target)
        self._graphs = CpuGraphs(executor, cpu, self._weights, client.check)
        self._set_threads, self._set_pool, self._set_use_ref = (
            self._library.extension(cpu.backend.registry, *setter) for setter in _SETTERS.items()
        )
        self._extensions = {
            "ggml_backend_dev_get_extra_bufts": callback("buffer_type **(*)(void *)", self._extra_types),
            **{
                name: callback(signature, function)
                for (name, signature), function in zip(
                    _SETTERS.items(), (self._ask_threads, self._ask_pool, self._ask_use_ref), strict=True
                )
            },
        }
        self.registry = new_table("registry", cpu.backend.registry)
        self._device = new_table("device", cpu.backend.device)
        self._slots = client.fill(new_table("backend"), free=self._free)
        client.fill(self._slots, FAILED, graph_compute=self._compute)
        client.fill(self.registry, get_device=lambda _, index: self._device, get_proc_address=self._extension)
        client.fill(self._device, init_backend=self._new_stream)
        if self._weights.needs_sorting:
            client.fill(self._device, supports_op=self._weights.supports, supports_buft=self._weights.takes_type)
        self.registry.context, self._device.registry = original.registry, self.registry

    def _extension(self, _: Pointer, name: Pointer) -> Pointer:
        own = self._extensions.get(text_of(name))
        return own or self._library.extension(self._cpu.registry, text_of(name), "void *")

    def _extra_types(self, _: Pointer) -> Pointer:
        self._client.loading.ask_cpu()
        return self._weights.extra_types

    def _new_stream(self, _: Pointer, params: Pointer) -> Pointer:
        self._client.loading.end()
        backend = self._cpu.device.init_backend(self._cpu.device, params)
        compute = functools.partial(backend.graph_compute, backend)
        count = functools.cache(lambda asked, pool: count_threads(self._library, compute))
        stream = self._client.pairing.add(Stream(lambda: count(real.stream.asked, real.pool)))
        real = self._reals[address_of(backend)] = _Real(stream, compute, backend.free)
        backend.device, backend.graph_compute, backend.free = self._device, self._slots.graph_compute, self._slots.free
        self._set_use_ref(backend, self._profile.reference)
        if self._client.threads:
            self._set_threads(backend, self._client.threads)
        return backend

    def _free(self, backend: Pointer) -> None:
        real = self._reals.pop(address_of(backend))
        self._client.pairing.close(real.stream)
        real.stream.granted = None
        real.free(backend)

    def _ask_threads(self, backend: Pointer, threads: int) -> None:
        real = self._reals.get(address_of(backend))
        if real and self._client.threads:
            return
        self._set_threads(backend, threads)
        if real:
            real.stream.asked = threads

    def _ask_pool(self, backend: Pointer, pool: Pointer) -> None:
        real = self._reals.get(address_of(backend))
        if real and self._client.threads:  # for which it may be too small
            return
        self._set_pool(backend, pool)
        if real:
            real.pool = address_of(pool)

    def _ask_use_ref(self, backend: Pointer, use_ref: bool) -> None:
        """test-backend-ops asks for them, to have something to compare with."""
        self._set_use_ref(backend, use_ref or self._profile.reference)

    def _compute(self, backend: Pointer, cgraph: Pointer) -> int:
        real, client, status = self._reals[address_of(backend)], self._client, SUCCESS
        if cgraph.uid == real.lookup:  # the GPU waits for this before every token
            client.tally.lookups += real.lookups
            return real.compute(cgraph)

        def on_cpu(part: Pointer) -> bool:
            nonlocal status
            status = real.compute(part)
            return status == SUCCESS  # or the program has aborted it

        def compute(admitted: Pointer) -> None:
            tally = self._graphs.compute(admitted, played, own.working, on_cpu)
            client.count(tally)
            if cgraph.uid and tally.lookups and not (tally.on_gpu or tally.on_host):
                real.lookup, real.lookups = cgraph.uid, tally.lookups

        client.pairing.close(real.stream)
        self._cpu.fix_threads()
        own = real.stream.threads(self._cpu)
        played = Threads(client.threads) if client.threads else own
        client.admit(cgraph, compute)
        return status
