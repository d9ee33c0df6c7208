find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
# The first Python that has pytest and jsonschema: Debian's packages serve /usr/bin/python3 only.
function(has_pytest result python)
  execute_process(COMMAND ${python} -c "import pytest, jsonschema" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTEST_PYTHON python3 REQUIRED VALIDATOR has_pytest)

# The same call sites, compiled in several ways, for the tests that read machine code.
set(call_sites "")
foreach(flags "O0;-O0" "O2;-O2" "O0_protected;-O0;-fstack-protector-all" "O2_protected;-O2;-fstack-protector-all")
  list(POP_FRONT flags name)
  add_library(call_sites_${name} OBJECT programs/call_sites.cpp)
  target_compile_options(call_sites_${name} PRIVATE ${flags} -g -fplt)
  target_compile_definitions(call_sites_${name} PRIVATE SITES=sites_${name})
  list(APPEND call_sites call_sites_${name})
endforeach()

# Device code as the real nvcc builds it.
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/programs/sample_kernels.cu)
set(samples "")
foreach(sample "ptx;-ptx" "cubin;-cubin" "fatbin;-fatbin" "lz4.fatbin;-fatbin;--compress-mode=speed" "debug.fatbin;-fatbin;-G")
  list(POP_FRONT sample suffix)
  add_custom_command(OUTPUT samples/sample.${suffix} DEPENDS ${kernels} VERBATIM
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -arch=sm_90 ${sample} ${kernels} -o samples/sample.${suffix})
  list(APPEND samples samples/sample.${suffix})
endforeach()
set(launches ${CMAKE_CURRENT_SOURCE_DIR}/programs/launch_references.cu)
foreach(sample "stubs" "call;-DCALL" "address;-DADDRESS" "table;-DTABLE" "fixed_address;-DADDRESS;-Xcompiler=-fno-pie,-no-pie"
        "fixed_table;-DTABLE;-Xcompiler=-fno-pie,-no-pie" "large_model;-DCALL;-Xcompiler=-mcmodel=large"
        "stripped;-Xlinker=-s" "stripped_call;-DCALL;-Xlinker=-s" "stripped_table;-DTABLE;-Xlinker=-s"
        "wrapper;-DWRAPPER;-Xcompiler=-fno-omit-frame-pointer" "names;-DNAMES" "shared;-cudart=shared")
  list(POP_FRONT sample suffix)
  add_custom_command(OUTPUT samples/launches.${suffix} DEPENDS ${launches} VERBATIM
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O2 ${sample} ${launches} -o samples/launches.${suffix})
  list(APPEND samples samples/launches.${suffix})
endforeach()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/samples)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp rules/*.cpp)
add_executable(unit_tests ${sources} ${samples} ${PROJECT_SOURCE_DIR}/interpose/heap_records.cpp
               ${PROJECT_SOURCE_DIR}/interpose/loaded_files.cpp ${PROJECT_SOURCE_DIR}/interpose/fork_barrier.cpp
               ${PROJECT_SOURCE_DIR}/interpose/stack_shapes.cpp)
target_link_libraries(unit_tests PRIVATE cuvet_rules cuvet_inspect ${call_sites} GTest::gmock_main
                      ${RAPIDCHECK_LIBRARY})
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
include(GoogleTest)
gtest_discover_tests(unit_tests PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")

# One CTest test for each file of e2e/. Those named test_gpu_* are labelled, and are skipped without a GPU.
# Those named test_slow_* build cuvet again, and are left to .ci/run.
file(GLOB files CONFIGURE_DEPENDS e2e/test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE "^test_" "e2e." name ${name})
  add_test(NAME ${name} COMMAND ${PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${file}
           --prefix=${PROJECT_BINARY_DIR} --programs=${CMAKE_CURRENT_BINARY_DIR}/built)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 RESOURCE_LOCK nvcc)
  if(name MATCHES "^e2e.gpu_")
    set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
  elseif(name MATCHES "^e2e.slow_")
    set_tests_properties(${name} PROPERTIES LABELS slow)
  endif()
endforeach()

# The e2e tests, scripts/fuzz and bench/run compile these. They are named here so that clang-tidy knows their flags.
add_library(host_programs OBJECT EXCLUDE_FROM_ALL programs/host_guest.cpp programs/kernel_counter.cpp programs/plugin_host.c programs/tree_follower.c
            fuzz/main.cpp ${PROJECT_SOURCE_DIR}/bench/heap.cpp ${PROJECT_SOURCE_DIR}/bench/cupti_floor.cpp)
target_compile_definitions(host_programs PRIVATE TARGET=fatbin)
