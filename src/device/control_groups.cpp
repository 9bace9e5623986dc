#include "device/control_groups.hpp"

#include <fstream>

namespace ppl {

std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream list(root / "proc/self/cgroup");
  // Each line is "NUMBER:CONTROLLERS:PATH", with no controllers under version 2.
  for (std::string number, names, path; std::getline(list, number, ':') &&
                                        std::getline(list, names, ':') &&
                                        std::getline(list, path);) {
    if (!names.empty() && (',' + names + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / names);
    for (const auto& part : std::filesystem::path(path).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace ppl
