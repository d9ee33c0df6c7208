// cuvet: the launcher. It turns flags into CUVET_* variables, so that it and a bare preload run the same checks.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/doctor.hpp"
#include "cli/manual.hpp"
#include "cli/program.hpp"
#include "cli/run.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cuvet {
namespace {

// The index of the first argument that is not cuvet's. All that follows belongs to the program, whatever it looks like.
int end_of_options(const CLI::App& app, int argc, char** argv) {
  int at = 1;
  for (; at < argc && argv[at][0] == '-' && argv[at] != std::string_view("--"); ++at) {
    const std::string_view word = argv[at];
    const std::string flag(word.substr(0, word.find('=')));
    const CLI::Option* option = app.get_option_no_throw(flag);
    if (option == nullptr) {
      std::vector<std::string> flags;
      for (const CLI::Option* known : app.get_options()) flags.push_back("--" + known->get_lnames().at(0));
      throw UsageError(text("unknown option {}; did you mean {}?", flag, nearest(flag, {flags.begin(), flags.end()})));
    }
    if (option->get_items_expected_max() == 0 || flag != word) continue;
    if (++at == argc || std::string_view(argv[at]).starts_with("--")) throw UsageError(text("{} needs a value", flag));
  }
  return at;
}

void add_table_options(CLI::App& app) {
  for (const Option& option : option_table()) {
    const std::string flag = text("--{}", option.name);
    const auto apply = [&option, flag](const CLI::results_t& values) {
      // Each use of a flag that takes a list adds to it; of any other, the last one wins.
      const std::string value = option.value == "RULES" ? join(values, ",") : values.back();
      try {
        Options trial;
        option.set(trial, value);
      } catch (const UsageError& error) {
        throw UsageError(text("{}: {}", flag, error.what()));
      }
      return setenv(option.variable().c_str(), value.c_str(), 1) == 0;
    };
    app.add_option(flag, apply)->take_all()->expected(option.value.empty() ? 0 : 1);
  }
}

int launcher(int argc, char** argv) {
  CLI::App app;
  app.set_help_flag();
  const CLI::Option* help = app.add_flag("-h,--help");
  const CLI::Option* version = app.add_flag("--version");
  const CLI::Option* list = app.add_flag("--list-rules");
  const CLI::Option* doctor = app.add_flag("--doctor");
  const CLI::Option* explain = app.add_option("--explain");
  add_table_options(app);
  int first = end_of_options(app, argc, argv);
  app.parse(first, argv);
  if (first < argc && argv[first] == std::string_view("--")) ++first;

  if (*help || *version || *list || *explain) {
    std::cout << (*help      ? help_text()
                  : *version ? "cuvet " CUVET_VERSION "\n"
                  : *list    ? rule_table()
                             : rule_page(explain->as<std::string>()));
    return 0;
  }
  const ParsedOptions parsed = parse_environment(environ);
  if (!parsed.problems.empty()) throw UsageError(parsed.problems.front());
  const Installation installation = Installation::holding("/proc/self/exe");
  if (*doctor) return run_doctor(installation) ? 0 : 1;
  if (first == argc) throw UsageError("no program was given; try `cuvet ./app`, or `cuvet --help`");
  return run_checked(parsed.options, installation, argv + first);
}

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) try { return cuvet::launcher(argc, argv); } catch (const cuvet::CannotRun& error) {
  cuvet::say(error.what());
  return error.status;
} catch (const std::exception& error) {
  cuvet::say(error.what());
  return cuvet::own_failure_status;
}
