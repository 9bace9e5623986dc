// How much memory this process could ever have.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace ppl::cpu {

/// Throws `FitError` if the machine or the container has fewer. Linux would grant them all the
/// same, and kill the process once it had touched too many.
void check_room_for(std::int64_t bytes);

/// The limit of its control groups, in bytes, from the files under `root`.
std::optional<std::int64_t> memory_in_quota(const std::filesystem::path& root = "/");

}  // namespace ppl::cpu
