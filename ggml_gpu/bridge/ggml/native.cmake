# CPU backends as -march=native builds them, which is what pip does. llama.cpp's releases have none of these.

# A copy of a variant, tuned for Zen. Its name keeps ggml from loading it unasked.
function(add_amd_copy variant)
    set(original ggml-cpu-${variant})
    set(copy amd-cpu-${variant})
    get_target_property(folder ${original} SOURCE_DIR)
    get_target_property(sources ${original} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    find_package(OpenMP)  # its targets are known only in the folder that asks
    add_library(${copy} MODULE ${sources})
    foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES LIBRARY_OUTPUT_DIRECTORY LINK_LIBRARIES)
        get_target_property(value ${original} ${property})
        set_target_properties(${copy} PROPERTIES ${property} "${value}")
    endforeach()
    get_directory_property(definitions DIRECTORY ${folder} COMPILE_DEFINITIONS)
    target_compile_definitions(${copy} PRIVATE ${definitions})
    target_compile_options(${copy} PRIVATE -mtune=znver3)
endfunction()

cmake_language(DEFER CALL add_amd_copy haswell)
cmake_language(DEFER CALL add_amd_copy zen4)
cmake_language(DEFER CALL target_compile_options ggml-cpu-cascadelake PRIVATE -march=cascadelake)
