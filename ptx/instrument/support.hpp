// How rewritten code uses the functions of support/.
#pragma once

#include <string>
#include <string_view>

namespace cuvet::ptx::instrument {

// A register or an immediate, with a type such as "b64".
struct Typed {
  std::string_view type;
  std::string value;
};

// A call, for what is rare. The function returns nothing, or 64 bits for the register `result`.
std::string call_of(std::string_view function, std::initializer_list<Typed> arguments, const std::string& result = {});
// The function's own statements, for what is frequent: a called function saves registers in local memory. It returns
// a 64-bit word for each of `results`.
std::string inlined(std::string_view function, std::initializer_list<Typed> arguments,
                    std::initializer_list<Typed> results = {});

// The functions that some code calls, and the variables that it and they use. Each function gets `directives`.
std::string support_for(std::string_view code, std::size_t checks, std::string_view directives);

}  // namespace cuvet::ptx::instrument
