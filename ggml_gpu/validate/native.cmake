# Builds one of llama.cpp's variants as -march=native does on that CPU, for profile avx512-intel.
cmake_language(DEFER CALL target_compile_options ggml-cpu-cascadelake PRIVATE -march=cascadelake)
