# llama-cpp-python builds llama.cpp's common library, which takes longer than all the rest, and never loads it.
set(LLAMA_BUILD_COMMON OFF)

include(${CMAKE_CURRENT_LIST_DIR}/../ggml_gpu/bridge/ggml/amx.cmake)
