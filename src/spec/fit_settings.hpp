// The keys of [fit].
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ppl/tensor.hpp"
#include "spec/fields.hpp"

namespace ppl::spec {

struct FitSettings {
  std::string guide = "mean-field";
  /// At most one of these two.
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> epochs;
  std::optional<double> learning_rate;
  std::uint64_t seed = 0;
  /// 0 takes every core.
  int threads = 0;
  DType precision = DType::Float32;
  /// As in `DeviceOptions`.
  std::string device = "auto";
  int particles = 1;
  /// Plates, within each element of which the guide is full-rank.
  Names blocks{};
  /// A budget in bytes, or 0.
  std::int64_t memory = 0;
};

FitSettings read_fit(const Value& table);
/// As TOML. Threads, device and memory belong to the machine and stay out.
std::string fit_section(const FitSettings& fit);

}  // namespace ppl::spec
