# gcc 11 and 12 take ldtilecfg to read eight bytes, and drop the stores to the rest of its configuration. The first
# product of AMX's tiles then crashes the program. Keeping dead stores changes no arithmetic.
function(keep_tile_configuration)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
        set(folder ${CMAKE_CURRENT_SOURCE_DIR}/ggml/src)
        set_source_files_properties(${folder}/ggml-cpu/amx/mmq.cpp DIRECTORY ${folder}
                                    PROPERTIES COMPILE_OPTIONS "-fno-tree-dse;-fno-dse")
    endif()
endfunction()

cmake_language(DEFER CALL keep_tile_configuration)
