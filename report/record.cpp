#include "report/record.hpp"

#include <algorithm>
#include <filesystem>

namespace cuvet {
namespace {

bool is_library(std::string_view file) {
  constexpr std::string_view places[] = {
      "/usr/include/",  "/include/c++/",   "/include/cccl/",  "/include/thrust/", "/include/cub/",
      "/include/cuda/", "/usr/lib/gcc/",   "/include/crt/",   "/site-packages/",  "/dist-packages/",
      "/lib/python3",   "<frozen ",        "/torchinductor_", "<CuPy source>",    "/targets/x86_64-linux/include/",
      "/cuda/include/", "/bin/../include/"};
  return std::any_of(std::begin(places), std::end(places), [file](auto place) { return contains(file, place); });
}

}  // namespace

bool is_in_wheel(const Frame& frame) { return contains(frame.module, "-packages/"); }

bool is_in_users_source(const Frame& frame) {
  // A wheel's debug information names files of the machine that built it.
  return !frame.file.empty() && !is_library(frame.file) && !is_in_wheel(frame);
}

const Frame* blamed_frame(const Frames& frames) {
  const auto own = std::find_if(frames.begin(), frames.end(), is_in_users_source);
  return own != frames.end() ? &*own : frames.empty() ? nullptr : &frames.front();
}

const Frame* blamed_device_frame(const BasicFinding<Frames>& finding) {
  const Frame* frame = finding.device ? blamed_frame(finding.device->stack) : nullptr;
  return frame != nullptr && !frame->file.empty() ? frame : nullptr;
}

const Frame* blamed_frame(const BasicFinding<Frames>& finding) {
  const Frame *device = blamed_device_frame(finding), *host = blamed_frame(finding.stack);
  if (device == nullptr) return host;
  return !is_in_users_source(*device) && host != nullptr && is_in_users_source(*host) ? host : device;
}

Frames whole_stack(const std::optional<DeviceSite>& device, const Frames& host) {
  Frames frames = device ? device->stack : Frames();
  std::erase_if(frames, [](const Frame& frame) { return frame.file.empty(); });
  frames.insert(frames.end(), host.begin(), host.end());
  return frames;
}

std::vector<std::string> without_secrets(const std::vector<std::string>& command, const std::string& folder) {
  const auto is_file = [&folder](const std::string& name) {
    std::error_code unreadable;
    return !name.empty() && std::filesystem::exists(std::filesystem::path(folder) / name, unreadable);
  };
  std::vector<std::string> kept;
  for (const std::string& word : command) {
    const std::size_t equals = word.find('=');
    if (is_file(word) || (word.starts_with('-') && equals != word.npos && is_file(word.substr(equals + 1)))) {
      kept.push_back(word);
    } else if (&word == command.data()) {
      // A program that sets its own title leaves the whole line in the first word.
      kept.push_back(word.substr(0, word.find(' ')));
    }
  }
  return kept;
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
