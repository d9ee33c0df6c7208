#define FMT_HEADER_ONLY 1
#include "common/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace cuvet::log {
namespace {

// Private and never destroyed: spdlog's registry would be shared with a program that uses spdlog too.
spdlog::logger* logger = nullptr;

}  // namespace

void start(std::string_view level) {
  if (level == "off") return;
  logger = new spdlog::logger("cuvet", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("cuvet[%P:%t] %T.%f %v");
  logger->set_level(spdlog::level::from_str(std::string(level)));
  tracing = logger->should_log(spdlog::level::trace);
}

void info(std::string_view message) {
  if (logger != nullptr) logger->info(message);
}

void trace(std::string_view message) {
  if (logger != nullptr) logger->trace(message);
}

}  // namespace cuvet::log
