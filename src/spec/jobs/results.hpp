// The fitted latents, params and reported definitions, as summary.csv and moments.h5.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/array_writer.hpp"
#include "ppl/svi.hpp"
#include "spec/inputs.hpp"
#include "spec/spec.hpp"

namespace ppl::spec {

struct Estimates {
  struct Entry {
    SiteInfo site;
    std::vector<io::Dimension> dimensions;
    /// Not for a param, nor under MAP.
    bool has_sd = false;
    /// Where they have no closed form: the draws, and the moments that one pass over them gave.
    std::optional<Predictive> draws{};
    Moments moments{};
  };

  Estimates(SVI& svi, const Inputs& inputs, const FitSettings& settings);

  Posterior posterior;
  DType precision;
  std::vector<Entry> entries;
};

void write_summary(const std::filesystem::path& file, const Estimates& estimates);
void write_moments(const std::filesystem::path& file, const Estimates& estimates);

std::vector<io::Dimension> dimensions_of(const SiteInfo& site, const Inputs& inputs);
/// Writes `values` into a declared array, with its first element at `start`.
void write_block(io::ArrayWriter& file, const std::string& array,
                 const std::vector<std::int64_t>& start, const Tensor& values);

/// Backticks admit names that HDF5 would read as paths. This finds them before the fit, not after.
void check_storable_names(const Spec& spec, const Inputs& inputs);

}  // namespace ppl::spec
