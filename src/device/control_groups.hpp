// Where Linux keeps the limits of this process's container.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ppl {

/// The folders of its groups for a controller such as "cpu", and those above them, whose limits
/// hold too. Some may not exist, since a container sees only its own part of the tree.
std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& root = "/");

}  // namespace ppl
