// Three files that meet as they do under Nsight Compute: a driver, the tool's library, which has the driver's exports
// and answers a dlopen of it, and a program that finds the driver as a runtime does.
// build: -D_GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef int (*Lookup)(const char*, void**, int, unsigned long, int*);

#if defined(DRIVER)
int cuInit(unsigned flags) { return flags == 0 && puts("the driver started") >= 0 ? 0 : 1; }

int cuGetProcAddress_v2(const char* name, void** found) {
  *found = strcmp(name, "cuInit") == 0 ? (void*)cuInit : NULL;
  return 0;
}
#elif defined(TOOL)
static void* open_really(const char* name, int flags) {
  return ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
}

static void* real(const char* name) { return dlsym(open_really("libcuda.so.1", RTLD_NOW), name); }

int cuInit(unsigned flags) { return ((int (*)(unsigned))real("cuInit"))(flags); }

int cuGetProcAddress_v2(const char* name, void** found, int version, unsigned long flags, int* status) {
  return ((Lookup)real("cuGetProcAddress_v2"))(name, found, version, flags, status);
}

void* dlopen(const char* file, int mode) {
  Dl_info self;
  dladdr((void*)real, &self);
  return open_really(file != NULL && strcmp(file, "libcuda.so.1") == 0 ? self.dli_fname : file, mode);
}
#else
int main(int argc, char** argv) {
  const Lookup look_up = (Lookup)dlsym(dlopen(argv[argc - 1], RTLD_NOW), "cuGetProcAddress_v2");
  void* start = NULL;
  return look_up("cuInit", &start, 2000, 0, NULL) != 0 || ((int (*)(unsigned))start)(0) != 0;
}
#endif
