#include "session/host/spare_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>

// Its frame is described by rbp, so unwinders and debuggers follow it back to the program's stack.
extern "C" [[gnu::visibility("hidden")]] void cuvet_call_on_stack(void* argument, void (*work)(void*), void* top);
asm(R"(
        .pushsection .text
        .globl  cuvet_call_on_stack
        .hidden cuvet_call_on_stack
        .type   cuvet_call_on_stack, @function
cuvet_call_on_stack:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %rdx, %rsp
        call    *%rsi
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   cuvet_call_on_stack, . - cuvet_call_on_stack
        .popsection
)");

namespace cuvet {
namespace {

constexpr Bytes room_needed = Bytes{128} << 10, spare_size = Bytes{1} << 20, guard_size = 4096;

struct ThreadStack {
  bool is_measured = false;
  StackRange own;
  char* spare = nullptr;
  const void* outermost_frame = nullptr;
};
constinit thread_local ThreadStack thread_stack [[gnu::tls_model("initial-exec")]];

void measure(ThreadStack& stack) {
  stack.is_measured = true;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* lowest = nullptr;
  pthread_attr_getstack(&attributes, &lowest, &stack.own.size);
  pthread_attr_destroy(&attributes);
  stack.own.lowest = address_of(lowest);
}

// Null if there is no memory for one. It is unmapped when the thread ends.
char* make_spare() {
  static pthread_key_t key;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static bool has_key = false;
  pthread_once(&once, [] {
    has_key = pthread_key_create(&key, [](void* spare) {
                thread_stack.spare = nullptr;
                munmap(spare, spare_size);
              }) == 0;
  });
  void* spare = mmap(nullptr, spare_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (spare == MAP_FAILED) return nullptr;
  mprotect(spare, guard_size, PROT_NONE);
  if (has_key) pthread_setspecific(key, spare);
  return static_cast<char*>(spare);
}

// The top of the spare stack; null to stay on the one that holds `frame`.
void* stack_for(ThreadStack& stack, const void* frame) {
  const auto has_room = [&] {
    const Bytes room = address_of(frame) - stack.own.lowest;  // over the size on a coroutine's stack
    return room >= room_needed && room < stack.own.size;
  };
  if (has_room()) return nullptr;
  const int saved = errno;
  if (!stack.is_measured) measure(stack);
  if (!has_room() && stack.spare == nullptr) stack.spare = make_spare();
  errno = saved;
  return has_room() || stack.spare == nullptr ? nullptr : stack.spare + spare_size;
}

}  // namespace

StackRange own_stack() {
  if (thread_stack.own.size == 0) measure(thread_stack);
  return thread_stack.own;
}

void call_with_room(const void* frame, void (*work)(void*), void* argument) {
  ThreadStack& stack = thread_stack;
  if (stack.outermost_frame != nullptr) return work(argument);
  stack.outermost_frame = frame;
  void* top = stack_for(stack, frame);
  top != nullptr ? cuvet_call_on_stack(argument, work, top) : work(argument);
  stack.outermost_frame = nullptr;
}

Address outermost_hook_frame() { return address_of(thread_stack.outermost_frame); }

}  // namespace cuvet
