set(compiled "")
foreach(build "optimised;kernels.cu;-lineinfo" "debug;kernels.cu;-G" "library;library.cu;-lineinfo")
  list(POP_FRONT build name source)
  add_custom_command(OUTPUT ${name}.ptx DEPENDS ${source} VERBATIM
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -arch=sm_90 -ptx ${build} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.ptx)
  list(APPEND compiled ${name}.ptx)
endforeach()

cuvet_unit_tests(SOURCES ${compiled} USES cuvet_ptx_instrument cuvet_ptx_execute)
target_compile_definitions(instrument_tests PRIVATE PTXAS="${CUDAToolkit_BIN_DIR}/ptxas")
