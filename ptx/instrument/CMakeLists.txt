cuvet_library(USES cuvet_ptx cuvet_ptx_analysis)

# The PTX of support/, as a string literal.
file(GLOB support CONFIGURE_DEPENDS support/*)
list(APPEND support ${PROJECT_SOURCE_DIR}/model/instrumented_abi.hpp ${PROJECT_SOURCE_DIR}/model/instrumented_taints.hpp)
set(ptx ${PROJECT_BINARY_DIR}/generated/support.ptx)
add_custom_command(OUTPUT ${ptx}.inc VERBATIM DEPENDS ${support}
                   COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -I${PROJECT_SOURCE_DIR} -ptx -rdc=true
                           --expt-relaxed-constexpr
                           -arch=compute_75 -Werror=all-warnings ${CMAKE_CURRENT_SOURCE_DIR}/support/support.cu -o ${ptx}
                   COMMAND ${CMAKE_COMMAND} -DFROM=${ptx} -DTO=${ptx}.inc -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
target_sources(cuvet_ptx_instrument PRIVATE ${ptx}.inc)
