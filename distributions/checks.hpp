// Checks on values that are known while tracing: constants and data.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "ppl/distribution.hpp"

namespace ppl {

/// The data of a masked site have stand-ins where they are left out. Its parameters may be anything
/// there.
enum class Checked : bool { Parameter, Data };

/// Whether `condition` is known to be false somewhere. It is worked out only if it follows from
/// small constants in a few steps, so that tracing stays quick.
bool known_false(const Tensor& condition, Checked subject = Checked::Parameter);
/// Whether a square matrix is known now, and differs from its transpose by more than rounding.
bool known_asymmetric(const Tensor& matrix);

/// While one exists, it collects the conditions that `known_false` cannot work out on this thread,
/// such as those on a minibatch. Its owner may work them out later. If one fails, the same trace is
/// run again with that one's number as `failed`, so that its check makes its own refusal.
class DeferredChecks {
 public:
  struct Check {
    Tensor condition;
    Checked subject;
    /// The distribution whose making deferred it: the first to be finished afterwards.
    std::shared_ptr<const Distribution::Density> density{};
  };

  explicit DeferredChecks(std::optional<std::size_t> failed = {});
  DeferredChecks(const DeferredChecks&) = delete;
  DeferredChecks& operator=(const DeferredChecks&) = delete;
  ~DeferredChecks();

  const std::vector<Check>& checks() const { return checks_; }
  /// Records a check, and returns whether its number is `failed`.
  bool defer(Check check);
  /// Gives `density` to this thread's checks that have none yet.
  static void attribute_latest_to(const std::shared_ptr<const Distribution::Density>& density);

 private:
  std::optional<std::size_t> failed_;
  std::vector<Check> checks_;
  DeferredChecks* outer_;
};

/// How far from 1 a sum may be, which allows for data that were written with few digits.
inline constexpr double sum_tolerance = 2e-3;

}  // namespace ppl
