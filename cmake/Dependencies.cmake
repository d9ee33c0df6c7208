# scripts/setup installs all of these on Debian and Ubuntu.
find_package(CUDAToolkit 13.0 REQUIRED)
find_path(CUPTI_INCLUDE_DIR cupti_callbacks.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
find_library(CUDA_DRIVER_STUB cuda REQUIRED NO_DEFAULT_PATH PATHS ${CUDAToolkit_LIBRARY_DIR}/stubs)

# Header-only.
foreach(header spdlog/logger.h fmt/core.h nlohmann/json.hpp CLI/CLI.hpp cereal/cereal.hpp)
  string(MAKE_C_IDENTIFIER ${header} id)
  find_path(INCLUDE_${id} ${header} REQUIRED)
  list(APPEND header_only_libraries ${INCLUDE_${id}}/${header})
endforeach()

find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
# Static, because the shared one would bring libstdc++ into the installed tree.
find_library(PUGIXML_LIBRARY libpugixml.a REQUIRED)

file(GLOB llvm_roots /usr/lib/llvm-*)
find_library(DEMANGLE_LIBRARY libLLVMDemangle.a REQUIRED HINTS ${llvm_roots} PATH_SUFFIXES lib)
cmake_path(GET DEMANGLE_LIBRARY PARENT_PATH llvm_lib)
find_path(DEMANGLE_INCLUDE_DIR llvm/Demangle/Demangle.h REQUIRED HINTS ${llvm_lib}/../include)

# LLVM has a libunwind too, which is another library.
find_library(UNWIND_LIBRARY libunwind.so.8 REQUIRED)
include(CheckLibraryExists)
check_library_exists(${UNWIND_LIBRARY} unw_backtrace "" HAVE_UNW_BACKTRACE)
if(NOT HAVE_UNW_BACKTRACE)
  message(FATAL_ERROR "${UNWIND_LIBRARY} has no unw_backtrace: install libunwind-dev, not LLVM's libunwind")
endif()
