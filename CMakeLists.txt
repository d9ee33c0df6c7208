cmake_minimum_required(VERSION 3.25)
project(cuvet VERSION 0.2.0 DESCRIPTION "A validation layer for CUDA" LANGUAGES C CXX ASM)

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
# Most of a file's compile time goes into the standard headers, so each target is one translation unit.
option(CMAKE_UNITY_BUILD "Compile each target as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

include(cmake/Dependencies.cmake)
include(cmake/Generated.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-ffunction-sections;-fdata-sections;-fno-plt>"
                    "$<$<BOOL:${CUVET_WERROR}>:-Werror>")
add_link_options(-Wl,--gc-sections)
if(CUVET_SANITIZE)
  add_compile_options(-fsanitize=${CUVET_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  add_link_options(-fsanitize=${CUVET_SANITIZE})
endif()
# fmt's one out-of-line assertion would need its shared library.
add_compile_definitions(CUVET_VERSION="${PROJECT_VERSION}" NDEBUG)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})

# A static library of the source files in the current folder, named after it: cuvet_ptx_analysis for ptx/analysis.
# WITH names subfolders that belong to it. A main.cpp is left to its executable.
function(cuvet_library)
  cmake_parse_arguments(PARSE_ARGV 0 ARG "" "" "USES;WITH")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER cuvet_${folder} name)
  list(TRANSFORM ARG_WITH APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp ${ARG_WITH})
  list(REMOVE_ITEM sources main.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
endfunction()

foreach(folder common model rules checker channel report ptx binary helper cli session cupti dryrun interpose)
  add_subdirectory(${folder})
endforeach()

include(cmake/Layout.cmake)
include(cmake/Package.cmake)

if(CUVET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
