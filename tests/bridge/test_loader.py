import os
import tracemalloc

import cffi
import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.runtime.transfer import STAGING_SIZE
from tests.gguf_files import gguf, stored, string, write, write_sparse, write_split
from tools.fetch_model import model_path

TENSORS = [stored("odd", "i8", (7,)), stored("blocks", "q8_0", (32, 3)), stored("halves", "f16", (3, 1, 5, 3))]


@pytest.fixture
def load(executor):
    return executor.load_gguf


def contents(model):
    return {name.encode(): tensor.tobytes() for name, tensor in model.items()}


def written(tensors):
    return {tensor.name: tensor.data for tensor in tensors}


def as_ggml_reads(path):
    """Each tensor's bytes, by the real ggml's own reader."""
    ffi = cffi.FFI()
    ffi.cdef("""
        typedef struct { bool no_alloc; void *context; } params;
        void *gguf_init_from_file(const char *, params);
        void gguf_free(void *);
        int64_t gguf_get_n_tensors(void *);
        size_t gguf_get_data_offset(void *);
        const char *gguf_get_tensor_name(void *, int64_t);
        size_t gguf_get_tensor_offset(void *, int64_t);
        size_t gguf_get_tensor_size(void *, int64_t);
    """)
    lib = ffi.dlopen(str(builds.ggml_cpu("avx2")))
    file, data, tensors = lib.gguf_init_from_file(bytes(path), (True, ffi.NULL)), path.read_bytes(), {}
    assert file
    for index in range(lib.gguf_get_n_tensors(file)):
        start = lib.gguf_get_data_offset(file) + lib.gguf_get_tensor_offset(file, index)
        stop = start + lib.gguf_get_tensor_size(file, index)
        tensors[ffi.string(lib.gguf_get_tensor_name(file, index))] = data[start:stop]
    lib.gguf_free(file)
    return tensors


def test_real_model_has_the_bytes_that_ggml_reads(device):
    path = model_path("smollm2-135m-q4_k_m")
    steps = []
    model = device.load_gguf(path, lambda done, total: steps.append((done, total)))
    expected = as_ggml_reads(path)
    assert contents(model) == expected
    assert model["blk.0.ffn_up.weight"].shape == (1536, 576)
    assert model.metadata["general.architecture"] == "llama"
    assert len(steps) > 1 and steps == sorted(steps) and steps[-1] == (sum(map(len, expected.values())),) * 2


def test_every_type_loads(load, tmp_path):
    tensors = [stored(name, name, (3 * type.block, 3)) for name, type in BY_NAME.items()]
    path = write(tmp_path, gguf(tensors=tensors))
    model = load(path)
    assert contents(model) == written(tensors) == as_ggml_reads(path)
    assert [tensor.type for tensor in model.values()] == list(BY_NAME)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("alignment", [1, 8, 32, 4096])
@pytest.mark.parametrize("padding", [0, 100])
def test_versions_alignments_and_padding(load, tmp_path, version, alignment, padding):
    path = write(tmp_path, gguf(tensors=TENSORS, version=version, alignment=alignment) + bytes(padding))
    assert contents(load(path)) == written(TENSORS) == as_ggml_reads(path)


def test_header_may_end_anywhere_before_the_boundary_or_on_it(load, tmp_path):
    for length in range(32):
        path = write(tmp_path, gguf({b"filler": string(b"x" * length)}, TENSORS))
        assert contents(load(path)) == written(TENSORS)


def test_empty_tensors_and_models(load, tmp_path):
    assert len(load(write(tmp_path, gguf()))) == 0
    model = load(write(tmp_path, gguf(tensors=[stored("none", ne=(4, 0)), stored("scalar", ne=())])))
    assert [tensor.numpy().shape for tensor in model.values()] == [(0, 4), ()]


@pytest.mark.parametrize("named", [0, 1, 2])
def test_any_part_names_a_whole_split_model(load, tmp_path, named):
    model = load(write_split(tmp_path, [[], TENSORS[:2], TENSORS[2:]])[named])
    assert contents(model) == written(TENSORS)
    assert model.metadata["general.name"] == "split"


def test_tensor_larger_than_a_buffer(small_executor, tmp_path):
    tensors = [stored("large", "q6_k", (256, 333)), *TENSORS]
    model = small_executor().load_gguf(write(tmp_path, gguf(tensors=tensors)))
    assert len(model["large"].device.gpu.allocate(model["large"].view.memory)) > 2
    assert contents(model) == written(tensors)


def test_tensor_larger_than_the_staging_buffers_is_never_copied_in_python(load, tmp_path):
    large = stored("large", "i8", (2 * STAGING_SIZE + 1_000_003,))
    path = write(tmp_path, gguf(tensors=[large]))
    tracemalloc.start()
    model = load(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20
    assert np.array_equal(model["large"].numpy(), np.frombuffer(large.data, np.int8))


def test_download_cut_short_is_refused_before_any_upload(load, gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "allocate", lambda memory: pytest.fail("memory was allocated"))
    with pytest.raises(gg.FileError, match="tensor 'halves': 1 bytes are missing"):
        load(write(tmp_path, gguf(tensors=TENSORS)[:-1]))


def test_file_cut_while_it_loads_leaves_nothing_behind(load, gpu, tmp_path):
    path, before = write_sparse(tmp_path, 3, STAGING_SIZE), gpu.memory_in_use
    with pytest.raises(gg.FileError, match="cut short in tensor 't1' while it was being loaded") as held:
        load(path, lambda done, total: os.truncate(path, 1000))
    assert held.tb and gpu.memory_in_use <= before


def test_interrupted_load_leaves_nothing_behind(load, gpu, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    before = gpu.memory_in_use
    with pytest.raises(KeyboardInterrupt) as held:
        load(write_sparse(tmp_path, 2, STAGING_SIZE), interrupt)
    assert held.tb and gpu.memory_in_use <= before
    assert contents(load(write(tmp_path, gguf(tensors=TENSORS)))) == written(TENSORS)


def test_model_larger_than_the_machine_is_refused(load, tmp_path):
    with pytest.raises(gg.OutOfMemoryError, match=r"model\.gguf need 4,398,046,511,104 bytes"):
        load(write_sparse(tmp_path, 8, 1 << 39))
