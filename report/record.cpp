#include "report/record.hpp"

#include <algorithm>

namespace cuvet {
namespace {

bool is_library(std::string_view file) {
  constexpr std::string_view places[] = {"/usr/include/",   "/include/c++/",   "/include/cccl/", "/include/thrust/",
                                         "/include/cub/",   "/include/cuda/",  "/usr/lib/gcc/",  "/include/crt/",
                                         "/site-packages/", "/dist-packages/", "/lib/python3",   "<frozen "};
  return std::any_of(std::begin(places), std::end(places), [file](auto place) { return contains(file, place); });
}

}  // namespace

const Frame* blamed_frame(const Frames& frames) {
  const auto own = std::find_if(frames.begin(), frames.end(), [](const Frame& frame) {
    // A wheel's debug information names files of the machine that built it.
    return !frame.file.empty() && !is_library(frame.file) && !contains(frame.module, "-packages/");
  });
  return own != frames.end() ? &*own : frames.empty() ? nullptr : &frames.front();
}

std::string test_name(std::string_view pytest_current_test, const Frames& frames) {
  constexpr std::string_view usual_stage = " (call)", body = "_Test::TestBody";
  for (const Frame& frame : frames) {
    // TEST(Suite, Name) makes the class Suite_Name_Test.
    std::string name = stable_name(frame.function);
    const std::size_t end = name.find(body);
    if (end == name.npos) continue;
    name.resize(end);
    name.erase(0, name.rfind(':') + 1);
    if (const std::size_t joint = name.find('_'); joint != name.npos) name[joint] = '.';
    return name;
  }
  if (pytest_current_test.ends_with(usual_stage)) pytest_current_test.remove_suffix(usual_stage.size());
  return std::string(pytest_current_test);
}

std::string stable_name(std::string_view name) {
  std::string result;
  int depth = 0;
  for (const char c : name) {
    const bool is_operator = result.ends_with("operator") || result.ends_with("operator<");
    if (c == '<' && !is_operator && !result.empty() && !result.ends_with('.')) {
      ++depth;
    } else if (depth > 0) {
      if (c == '>') --depth;
    } else if (c < '0' || c > '9' || !(result.ends_with("'lambda") || result.ends_with("$_"))) {
      result += c;
    }
  }
  for (const std::string_view suffix : {".cold", ".isra.", ".part.", ".constprop.", ".llvm.", ".lto_priv."})
    result.resize(std::min(result.find(suffix), result.size()));
  return result;
}

std::string location(const Frame& frame) {
  return frame.file.empty() ? text("{}+{:#x}", base_name(frame.module), frame.offset)
                            : text("{}:{}", base_name(frame.file), frame.line);
}

}  // namespace cuvet
