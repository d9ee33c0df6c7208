#include "tests/programs/call_sites.hpp"

namespace {

volatile int global;

[[gnu::noinline]] int wrapper() { return api(); }

[[gnu::noinline]] int wrapper_with_variable() {
  const int result = api();
  return result;
}

[[gnu::noinline]] void void_wrapper() { api(); }

struct Guard {
  ~Guard() { consume(result); }
  int result = 0;
};

constexpr CallSite sites[] = {
    {"ignored", true,
     [] {
       api();
       consume(0);
     }},
    {"cast_to_void", true,
     [] {
       (void)api();
       consume(0);
     }},
    {"ignored_in_a_loop", true,
     [] {
       for (int i = 0; i <= global * 0; ++i) api();
       consume(0);
     }},
    {"ignored_through_a_wrapper", true,
     [] {
       wrapper();
       consume(0);
     }},
    {"ignored_through_a_variable", true,
     [] {
       wrapper_with_variable();
       consume(0);
     }},
    {"last_in_a_void_function", true,
     [] {
       void_wrapper();
       consume(0);
     }},
    {"overwritten", true,
     [] {
       int result = api();  // NOLINT(clang-analyzer-deadcode.DeadStores): the point
       consume(0);
       result = global;
       consume(result);
     }},
    {"tested", false,
     [] {
       if (api() != 0) consume(1);
     }},
    {"passed_on", false, [] { consume(api()); }},
    {"tested_through_a_wrapper", false,
     [] {
       if (wrapper() != 0) consume(1);
     }},
    {"stored_in_a_global", false, [] { global = api(); }},
    {"tested_after_another_call", false,
     [] {
       const int result = api();
       consume(0);
       if (result != 0) consume(1);
     }},
    {"tested_on_one_path", false,
     [] {
       const int result = api();
       if (global != 0) consume(result);
     }},
    {"read_through_its_address", false,
     [] {
       int result = 0;
       escape(&result);
       result = api();
       consume(0);
     }},
    {"read_by_a_destructor", false,
     [] {
       Guard guard;
       guard.result = api();
     }},
    {"stored_in_an_array", false,
     [] {
       const int results[2] = {0, api()};
       global = results[global & 1];
     }},
};

}  // namespace

std::span<const CallSite> SITES() { return sites; }
