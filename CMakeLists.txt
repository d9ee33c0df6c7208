cmake_minimum_required(VERSION 3.25)
project(cuvet VERSION 0.1.0 DESCRIPTION "A validation layer for CUDA" LANGUAGES C CXX ASM)

option(CUVET_TESTS "Build the tests" OFF)
option(CUVET_WERROR "Treat compiler warnings as errors" OFF)
set(CUVET_SANITIZE "" CACHE STRING "What -fsanitize= takes; see scripts/sanitize")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "cuvet runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Generated.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-ffunction-sections;-fdata-sections;-fno-plt>"
                    "$<$<BOOL:${CUVET_WERROR}>:-Werror>")
add_link_options(-Wl,--gc-sections)
if(CUVET_SANITIZE)
  add_compile_options(-fsanitize=${CUVET_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${CUVET_SANITIZE})
endif()
# fmt's one out-of-line assertion would need its shared library.
add_compile_definitions(CUVET_VERSION="${PROJECT_VERSION}" NDEBUG)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})

# A static library of every source file in a folder, less those named after EXCEPT.
function(cuvet_part folder)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES;EXCEPT")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${folder}/main.cpp ${ARG_EXCEPT})
  add_library(cuvet_${folder} STATIC ${sources})
  target_link_libraries(cuvet_${folder} PUBLIC ${ARG_USES})
endfunction()

cuvet_part(common)
cuvet_part(model USES cuvet_common)
cuvet_part(rules USES cuvet_model)
cuvet_part(channel USES cuvet_common)
cuvet_part(report USES cuvet_common ${PUGIXML_LIBRARY})
cuvet_part(inspect USES cuvet_report ${DW_LIBRARY} ${ELF_LIBRARY} ${ZYDIS_LIBRARY} ${DEMANGLE_LIBRARY}
           ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
cuvet_part(helper USES cuvet_inspect cuvet_channel)
cuvet_part(cli USES cuvet_report cuvet_channel cuvet_model ${ELF_LIBRARY})
target_include_directories(cuvet_inspect SYSTEM PRIVATE ${DEMANGLE_INCLUDE_DIR})

file(GLOB tap_sources CONFIGURE_DEPENDS interpose/*.cpp interpose/*.S cupti/*.cpp dryrun/*.cpp)
add_library(cuvet SHARED ${tap_sources})
target_link_libraries(cuvet PRIVATE cuvet_rules cuvet_channel)
# It needs only libc, and shows the program none of its C++.
target_link_options(cuvet PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,-z,defs,-z,now,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/interpose/exports.map)

add_library(empty_driver SHARED dryrun/empty_driver.c)
set_target_properties(empty_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

add_executable(cuvet-helper helper/main.cpp)
target_link_libraries(cuvet-helper PRIVATE cuvet_helper)

add_executable(launcher cli/main.cpp cupti/locate.cpp)
target_link_libraries(launcher PRIVATE cuvet_cli)
set_target_properties(launcher PROPERTIES OUTPUT_NAME cuvet)

include(cmake/Layout.cmake)
include(cmake/Package.cmake)

if(CUVET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
