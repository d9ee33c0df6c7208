# Copies libunwind, and every library that PROGRAM needs but the C library, to PROGRAM's folder.
cmake_path(GET PROGRAM PARENT_PATH folder)
file(GLOB old ${folder}/lib*.so.[0-9]*)
if(old)
  file(REMOVE ${old})
endif()
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${PROGRAM} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux|libc\\.|libm\\.|libdl\\.|libpthread\\.|librt\\.)")
foreach(library IN LISTS libraries UNWIND)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} source)
  file(COPY_FILE ${source} ${folder}/${name})
endforeach()
