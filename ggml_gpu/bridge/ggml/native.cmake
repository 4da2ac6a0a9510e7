# CPU backends that llama.cpp's releases lack: as -march=native builds them, which is what pip does, and a bare one.

include(${CMAKE_CURRENT_LIST_DIR}/amx.cmake)

# llama.cpp makes every program wait for all 14 variants. builds.py asks for those that it needs.
function(add_dependencies target)
    if(NOT (target STREQUAL "ggml" AND ARGN MATCHES "^ggml-cpu-"))
        _add_dependencies(${target} ${ARGN})
    endif()
endfunction()

# A copy of a variant, less the definitions that match `without`. Its name keeps ggml from loading it unasked.
function(add_copy prefix variant without options)
    set(original ggml-cpu-${variant})
    set(copy ${prefix}-cpu-${variant})
    get_target_property(folder ${original} SOURCE_DIR)
    get_target_property(sources ${original} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    find_package(OpenMP)  # its targets are known only in the folder that asks
    add_library(${copy} MODULE ${sources})
    foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES LIBRARY_OUTPUT_DIRECTORY LINK_LIBRARIES)
        get_target_property(value ${original} ${property})
        list(FILTER value EXCLUDE REGEX "^GGML_USE_(${without})$")
        set_target_properties(${copy} PROPERTIES ${property} "${value}")
    endforeach()
    get_directory_property(definitions DIRECTORY ${folder} COMPILE_DEFINITIONS)
    target_compile_definitions(${copy} PRIVATE ${definitions})
    target_compile_options(${copy} PRIVATE ${options})
endfunction()

cmake_language(DEFER CALL add_copy amd haswell NOTHING -mtune=znver3)
cmake_language(DEFER CALL add_copy amd zen4 NOTHING -mtune=znver3)
cmake_language(DEFER CALL add_copy bare haswell "LLAMAFILE|CPU_REPACK|OPENMP" -mtune=generic)
cmake_language(DEFER CALL target_compile_options ggml-cpu-cascadelake PRIVATE -march=cascadelake)
