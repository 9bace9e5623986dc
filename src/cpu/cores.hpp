// How many threads this process can keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace ppl::cpu {

/// Those that its affinity mask and its container's quota both allow.
int available_cores();

/// The quota of its control groups, in cores rounded up, from the files under `root`.
std::optional<int> cores_in_quota(const std::filesystem::path& root = "/");

}  // namespace ppl::cpu
