# find_package(cuvet) gives the target cuvet::cuvet, the variable CUVET_EXECUTABLE, and
#
#   cuvet_add_test(NAME name COMMAND program [args...] [OPTIONS cuvet-flags...] [WORKING_DIRECTORY dir])
#
# which is add_test with the program run under cuvet. The flags in CUVET_TEST_OPTIONS come before OPTIONS.
get_filename_component(CUVET_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/cuvet" REALPATH)
if(NOT TARGET cuvet::cuvet)
  add_executable(cuvet::cuvet IMPORTED)
  set_target_properties(cuvet::cuvet PROPERTIES IMPORTED_LOCATION "${CUVET_EXECUTABLE}")
endif()

function(cuvet_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 ARG "" "NAME;WORKING_DIRECTORY" "COMMAND;OPTIONS")
  if(NOT DEFINED ARG_NAME OR NOT DEFINED ARG_COMMAND OR DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cuvet_add_test takes NAME name COMMAND program [args...] [OPTIONS flags...] [WORKING_DIRECTORY dir]")
  endif()
  if(NOT DEFINED ARG_WORKING_DIRECTORY)
    set(ARG_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  # A bracket argument keeps a word whole, even an empty one or one with a semicolon.
  set(words "")
  foreach(word IN LISTS ARG_COMMAND)
    if(words STREQUAL "" AND NOT word MATCHES "[^A-Za-z0-9_.:+-]")
      # As in add_test, the program may be a target, and one that is defined later.
      set(word "$<$<TARGET_EXISTS:${word}>:$<TARGET_FILE:${word}>>$<$<NOT:$<TARGET_EXISTS:${word}>>:${word}>")
    endif()
    string(APPEND words " [==[${word}]==]")
  endforeach()
  cmake_language(EVAL CODE "add_test(NAME \"\${ARG_NAME}\" WORKING_DIRECTORY \"\${ARG_WORKING_DIRECTORY}\"
                            COMMAND $<TARGET_FILE:cuvet::cuvet> \${CUVET_TEST_OPTIONS} \${ARG_OPTIONS} -- ${words})")
endfunction()
