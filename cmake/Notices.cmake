# Collects the licence of every library that is bundled with cuvet or compiled into it, from the Debian package that
# it came from. The index names each one's version, since some of the licences give a right to its source.
# BUNDLED is the folder of bundled libraries, BUILT_IN a file of each of the others, and TO where the notices go.
find_program(DPKG_QUERY dpkg-query)
file(GLOB bundled RELATIVE "${BUNDLED}" "${BUNDLED}/lib*.so.*")
list(TRANSFORM bundled PREPEND "*/x86_64-linux-gnu/")
file(MAKE_DIRECTORY "${TO}")

set(index "")
foreach(file IN LISTS bundled BUILT_IN)
  cmake_path(GET file FILENAME name)
  execute_process(COMMAND ${DPKG_QUERY} -S "${file}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:, ]+" package "${owner}")
  if(NOT EXISTS "/usr/share/doc/${package}/copyright")
    message(WARNING "no Debian package has the licence of ${name}: add it to ${TO} before you pass this tree on")
    continue()
  endif()
  execute_process(COMMAND ${DPKG_QUERY} -W -f "\${source:Package} \${source:Version}" ${package} OUTPUT_VARIABLE source)
  string(APPEND index "${name}: ${package}.txt, from the source package ${source}\n")
  file(COPY_FILE "/usr/share/doc/${package}/copyright" "${TO}/${package}.txt")
  # A notice may only point to the text of its licence.
  file(READ "${TO}/${package}.txt" notice)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" texts "${notice}")
  foreach(text IN LISTS texts)
    cmake_path(GET text FILENAME licence)
    if(EXISTS ${text})
      file(COPY_FILE ${text} "${TO}/${licence}")
    endif()
  endforeach()
endforeach()

cmake_host_system_information(RESULT system QUERY DISTRIB_PRETTY_NAME)
file(WRITE "${TO}/README" "cuvet carries or has compiled in these libraries, unchanged from ${system}.\n"
     "There, `apt-get source NAME=VERSION` fetches one's source. Those in lib/cuvet can be replaced.\n\n${index}")
