// Passes a job's progress and warnings on to the caller's callbacks.
#pragma once

#include <chrono>
#include <string_view>

#include "data/names.hpp"
#include "io/read/progress.hpp"
#include "ppl/log.hpp"
#include "ppl/monitor.hpp"
#include "ppl/ppl.h"

namespace ppl::capi {

class Relay : public Monitor {
 public:
  /// While it lives, the relay serves this call's monitor, which may be null.
  class Call {
   public:
    Call(Relay& relay, const ppl_monitor* monitor);

   private:
    ThreadWarnings warnings_;
    io::ReadingProgress reading_;
  };

  bool interrupted() const override { return is_cancelled_; }
  void after_step(const Progress& progress) override;
  void still_working() override;
  Names warnings() const override { return warnings_; }

 private:
  using Clock = std::chrono::steady_clock;

  void tell(const ppl_progress& progress);
  void warn(std::string_view message);

  ppl_monitor monitor_{};
  ppl_progress last_{.size = sizeof(ppl_progress), .attempts = 1};
  Clock::time_point told_at_{};
  bool is_cancelled_ = false;
  Names warnings_;
};

/// For a call that has no fit to keep its warnings.
struct Relayed {
  explicit Relayed(const ppl_monitor* monitor) : call(relay, monitor) {}

  Relay relay;
  Relay::Call call;
};

}  // namespace ppl::capi
