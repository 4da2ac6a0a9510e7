# llama-cpp-python builds llama.cpp's common library, which takes longer than all the rest, and never loads it.
set(LLAMA_BUILD_COMMON OFF)
