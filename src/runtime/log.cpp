#include "ppl/log.hpp"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <utility>

namespace ppl {
namespace {

constexpr const char* logger_name = "ppl";

thread_local const WarningSink* own_sink = nullptr;

class ForwardingSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit ForwardingSink(WarningSink sink) : sink_(std::move(sink)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    sink_({message.payload.data(), message.payload.size()});
  }
  void flush_() override {}

  WarningSink sink_;
};

}  // namespace

void redirect_warnings(WarningSink sink) {
  spdlog::drop(logger_name);
  if (!sink) return;
  spdlog::register_logger(std::make_shared<spdlog::logger>(
      logger_name, std::make_shared<ForwardingSink>(std::move(sink))));
}

ThreadWarnings::ThreadWarnings(WarningSink sink)
    : sink_(std::move(sink)), outer_(std::exchange(own_sink, &sink_)) {}

ThreadWarnings::~ThreadWarnings() { own_sink = outer_; }

void warn(std::string_view message) {
  if (own_sink != nullptr && *own_sink) {
    (*own_sink)(message);
    return;
  }
  std::shared_ptr<spdlog::logger> logger = spdlog::get(logger_name);
  if (!logger) {
    logger = std::make_shared<spdlog::logger>(logger_name,
                                              std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%n: %l: %v");
  }
  logger->log(spdlog::level::warn, spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace ppl
