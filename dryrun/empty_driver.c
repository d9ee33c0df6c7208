/* The libcuda.so.1 of a dry run. It is there to be found by name: libcuvet.so has all the functions. */

void cuvet_library_starts(const void* inside) __attribute__((weak));

/* The C library's start-up code in every shared library calls this profiling hook, if it exists, just before the
   library's constructors: the one moment at which a static runtime in it is loaded and not yet used. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the C library's
void __gmon_start__(void) {
  if (cuvet_library_starts) cuvet_library_starts(__builtin_return_address(0));
}
