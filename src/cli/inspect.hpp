// What `ppl inspect` prints.
#pragma once

#include <filesystem>
#include <string>

#include "ppl/io.hpp"

namespace ppl::cli {

/// Describes a matrix, a table or an array. Keys of the JSON are added over time, and never
/// renamed.
std::string describe_file(const std::filesystem::path& file, const ReadOptions& options, bool json);

}  // namespace ppl::cli
