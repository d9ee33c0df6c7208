# Tables made from the toolkit and the docs, so that none is kept by hand.
function(cuvet_generate name content)
  file(WRITE ${PROJECT_BINARY_DIR}/generated/${name}.new "${content}")
  file(COPY_FILE ${PROJECT_BINARY_DIR}/generated/${name}.new ${PROJECT_BINARY_DIR}/generated/${name} ONLY_IF_DIFFERENT)
endfunction()

# Every function that the driver and the runtime export, sorted by name.
execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${CUDA_DRIVER_STUB} ${CUDA_CUDART} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T (__cuda|cuda|cu)[A-Z][A-Za-z0-9_]*" names "${symbols}")
list(TRANSFORM names REPLACE "^ T " "")
# The stubs do not pass floating-point arguments on.
list(REMOVE_ITEM names cuParamSetf cuTexRefSetMipmapLevelBias cuTexRefSetMipmapLevelClamp __cudaGetProcAddress)
list(REMOVE_DUPLICATES names)
list(SORT names)
list(TRANSFORM names REPLACE "^(_*cuda.*)$" "CUVET_RUNTIME(\\1)\n")
list(TRANSFORM names REPLACE "^(cu.*)$" "CUVET_DRIVER(\\1)\n")
list(JOIN names "" rows)
cuvet_generate(functions.inc "${rows}")

set(rows "")
foreach(source "runtime;driver_types.h;cudaError[A-Za-z0-9]+" "driver;cuda.h;CUDA_ERROR_[A-Z0-9_]+")
  list(POP_FRONT source api header pattern)
  find_file(path_${api} ${header} REQUIRED NO_DEFAULT_PATH PATHS ${CUDAToolkit_INCLUDE_DIRS})
  file(STRINGS ${path_${api}} lines REGEX "^ +${pattern} += +[0-9]+")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "(${pattern}) += +([0-9]+)" _ "${line}")
    string(APPEND rows "{Api::${api}, ${CMAKE_MATCH_2}, \"${CMAKE_MATCH_1}\"},\n")
  endforeach()
endforeach()
cuvet_generate(status_names.inc "${rows}")

# A rule's page is also what --explain prints.
set(rows "")
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/rules/*.md)
foreach(page IN LISTS pages)
  cmake_path(GET page STEM rule)
  file(READ ${page} words)
  string(APPEND rows "{\"${rule}\", R\"page(${words})page\"},\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
cuvet_generate(rule_pages.inc "${rows}")
