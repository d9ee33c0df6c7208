// Starts a thread in the process that it is preloaded into, as compute-sanitizer does.
// build: -shared -fPIC -pthread
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static void* idle(void* unused) {
  while (pause() != 0) continue;
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
}
