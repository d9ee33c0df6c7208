// Wraps the calls that start a process, as compute-sanitizer and Nsight Compute do. The program that it is preloaded
// into starts none, so any call is cuvet's.
// build: -shared -fPIC
#include <unistd.h>

int clone(void) { _exit(99); }
int posix_spawn(void) { _exit(99); }
