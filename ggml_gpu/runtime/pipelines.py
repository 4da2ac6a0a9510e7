"""A device's compiled shaders."""

import os
import sys
from collections.abc import Hashable

import wgpu
from wgpu._classes import GPUBindGroupLayout, GPUComputePipeline, GPUDevice

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.runtime import native, shaders
from ggml_gpu.runtime.arithmetic import Arithmetic


class Pipelines:
    def __init__(self, device: GPUDevice) -> None:
        self._device = device
        self._compiled: dict[Hashable, GPUComputePipeline] = {}
        self._layouts: dict[int, GPUBindGroupLayout] = {}

    def __len__(self) -> int:
        return len(self._compiled)

    def layout(self, views: int) -> GPUBindGroupLayout:
        if views not in self._layouts:
            entries = [
                {"binding": index, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
                for index, kind in enumerate(["uniform"] + ["storage"] * views)
            ]
            self._layouts[views] = self._device.create_bind_group_layout(entries=entries)
        return self._layouts[views]

    def get(self, dispatch: Dispatch, arithmetic: Arithmetic) -> GPUComputePipeline:
        key = shaders.source_key(dispatch), arithmetic
        if pipeline := self._compiled.get(key):
            return pipeline
        source = shaders.source(dispatch, arithmetic)
        if (wanted := os.environ.get("GGML_GPU_PRINT_SHADER")) and wanted in dispatch.shader:
            print(f"// {dispatch.variant}\n{source}", file=sys.stderr)
        with native.gpu_errors(f"compiling {dispatch.shader}"):
            module = native.trusted_module(self._device, source, dispatch.shader)
            layout = self._device.create_pipeline_layout(bind_group_layouts=[self.layout(len(dispatch.views))])
            self._compiled[key] = self._device.create_compute_pipeline(layout=layout, compute={"module": module})
        return self._compiled[key]
