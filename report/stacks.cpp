#include "report/stacks.hpp"

#include <charconv>

#include "report/record.hpp"

namespace cuvet {
namespace {

std::string frame_line(const Frames& frames, std::size_t index) {
  const Frame& frame = frames[index];
  const std::string function = frame.function.empty() ? "" : shorten(frame.function);
  const bool has_place = !frame.file.empty() || !frame.module.empty();
  return printable(text("   #{} {}{}{}", index, function, has_place && !function.empty() ? "  " : "",
                        has_place ? location(frame) : "")) +
         "\n";
}

bool is_python(const Frame& frame) { return frame.module == "python"; }

// An extension of the user's own counts even without debug information.
bool is_users(const Frame& frame) {
  if (!frame.file.empty()) return is_in_users_source(frame);
  return !frame.module.empty() && !is_in_wheel(frame) && !contains(frame.module, "/lib/") &&
         !contains(frame.module, "/lib64/") && !contains(frame.module, "/__triton_launcher.");
}

// "torch" for a frame in .../site-packages/torch/nn/functional.py; empty outside an installed package.
std::string_view package_of(const Frame& frame) {
  constexpr std::string_view mark = "-packages/";
  std::string_view path = is_python(frame) ? frame.file : frame.module;
  const std::size_t at = path.rfind(mark);
  if (at == path.npos) return {};
  path.remove_prefix(at + mark.size());
  return path.substr(0, path.find_first_of("/."));
}

// "__pyx_pw_4cupy_5_core_3raw_9RawKernel_3__call__" gives "RawKernel.__call__": each scope follows its length.
std::string without_cython_mangling(const std::string& function) {
  constexpr std::string_view digits = "0123456789";
  if (!function.starts_with("__pyx_")) return function;
  std::string_view rest = std::string_view(function).substr(std::min(function.find_first_of(digits), function.size()));
  for (std::string scope;;) {
    std::size_t length = 0;
    const char* const name = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
    rest.remove_prefix(static_cast<std::size_t>(name - rest.data()));
    // The function's own number is not a length.
    if (length == 0 || length >= rest.size() || rest[length] != '_' || rest.starts_with("__"))
      return rest.empty() ? function : scope + std::string(rest);
    scope = text("{}.", rest.substr(0, length));
    rest.remove_prefix(length + 1);
  }
}

// What the user's innermost frame had the framework do: the outermost PyTorch operator, else the innermost public
// Python function, else the outermost native function.
std::string operator_in(const Frames& inner) {
  constexpr std::string_view dispatcher = "at::_ops::";
  for (auto frame = inner.rbegin(); frame != inner.rend(); ++frame) {
    if (!frame->function.starts_with(dispatcher)) continue;
    const std::string name = frame->function.substr(dispatcher.size());
    return "aten::" + name.substr(0, name.find("::"));
  }
  for (const Frame& frame : inner) {
    const std::string& name = frame.function;
    if (is_python(frame) && !name.starts_with('_') && !contains(name, "._") && !contains(name, "<")) return name;
  }
  const auto named = std::find_if(inner.rbegin(), inner.rend(), [](const Frame& f) { return !f.function.empty(); });
  return named != inner.rend() ? without_cython_mangling(stable_name(named->function)) : "";
}

// "GatherBackward0", if the frames run a node of a backward pass.
std::string backward_node_in(const Frames& frames) {
  constexpr std::string_view engine = "torch::autograd::", method = "::apply";
  for (const Frame& frame : frames) {
    const std::string name = stable_name(frame.function);
    if (!name.starts_with(engine) || !name.ends_with(method)) continue;
    const std::string type = name.substr(0, name.size() - method.size());
    // These run a function of the user's, which has frames of its own.
    if (!type.ends_with("Node")) return type.substr(type.rfind(':') + 1);
  }
  return {};
}

}  // namespace

std::string render_frames(const Frames& frames) {
  std::string result;
  for (std::size_t i = 0; i < frames.size(); ++i) result += frame_line(frames, i);
  return result;
}

std::string render_folded(const Frames& frames, std::size_t most) {
  // The threads of a backward pass run a framework's code with no Python frame.
  if (std::none_of(frames.begin(), frames.end(), [](const Frame& f) { return is_python(f) || is_in_wheel(f); }))
    return render_frames(frames);

  std::vector<std::size_t> shown;
  const auto show = [&](auto wanted) {
    for (std::size_t i = 0; i < frames.size() && shown.size() < most; ++i) {
      if (wanted(frames[i])) shown.push_back(i);
    }
  };
  show(is_users);
  if (shown.empty()) show(is_python);  // the program is itself an installed package
  if (shown.size() + 1 >= frames.size() && (shown.empty() || shown.front() == 0)) return render_frames(frames);

  std::string result;
  for (const std::size_t index : shown) result += frame_line(frames, index);
  const Frames inner(frames.begin(), shown.empty() ? frames.end() : frames.begin() + std::ptrdiff_t(shown.front()));
  std::string through = operator_in(inner);
  const auto packaged =
      std::find_if(inner.rbegin(), inner.rend(), [](const Frame& f) { return !package_of(f).empty(); });
  if (packaged != inner.rend()) through += text("{}{}", through.empty() ? "" : " in ", package_of(*packaged));
  if (const std::string node = backward_node_in(frames); !node.empty())
    through += text("{}the backward pass's node {}", through.empty() ? "" : ", for ", node);
  return result +
         printable(text("      {}{} folded (--full-stacks)", through.empty() ? "" : text("through {}; ", through),
                        counted(frames.size() - shown.size(), "frame"))) +
         "\n";
}

}  // namespace cuvet
