# The stand-in shows the program one symbol, and needs only the C library. The driver's functions that its runtime
# calls are libcuvet.so's exports.
find_library(STATIC_ZSTD_LIBRARY libzstd.a REQUIRED)
find_library(STATIC_LZ4_LIBRARY liblz4.a REQUIRED)
find_library(STATIC_ELF_LIBRARY libelf.a REQUIRED)
find_library(STATIC_Z_LIBRARY libz.a REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(stand_in MODULE ${sources})
target_link_libraries(stand_in PRIVATE cuvet_ptx_execute cuvet_binary_device ${STATIC_ELF_LIBRARY} ${STATIC_Z_LIBRARY}
                      ${STATIC_ZSTD_LIBRARY} ${STATIC_LZ4_LIBRARY})
target_link_options(stand_in PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,nodelete
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuvet-stand-in
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cuvet)

add_library(empty_driver SHARED empty_driver.c)
set_target_properties(empty_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
