from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.types import BY_ID

GGML_TYPE_COUNT = 44


def test_types_are_those_of_the_real_ggml():
    lib = Library(builds.ggml_cpu("avx2")).declared
    theirs = {
        id: (ffi.string(lib.ggml_type_name(id)).decode().lower(), lib.ggml_blck_size(id), lib.ggml_type_size(id))
        for id in range(GGML_TYPE_COUNT)
        if lib.ggml_blck_size(id)  # a removed type has none
    }
    assert {id: (type.name, type.block, type.size) for id, type in BY_ID.items()} == theirs
