// Warnings go to standard error, unless the host program takes them.
//
//   ppl::redirect_warnings([](std::string_view text) { my_log.add(text); });
#pragma once

#include <functional>
#include <string_view>

namespace ppl {

using WarningSink = std::function<void(std::string_view)>;

/// Sends every warning of this process to `sink`; an empty one restores standard error. A host that
/// uses spdlog can instead register its own logger under the name "ppl".
void redirect_warnings(WarningSink sink);

/// While it lives, the warnings of this thread go to its sink, and nowhere else.
class ThreadWarnings {
 public:
  explicit ThreadWarnings(WarningSink sink);
  ThreadWarnings(const ThreadWarnings&) = delete;
  ThreadWarnings& operator=(const ThreadWarnings&) = delete;
  ~ThreadWarnings();

 private:
  WarningSink sink_;
  const WarningSink* outer_;
};

void warn(std::string_view message);

}  // namespace ppl
