// This process's executable memory.
#pragma once

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace ppl::test {

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool is_writable = false;
  /// Whether it comes from no file.
  bool is_generated = false;
};

inline std::vector<Mapping> executable_mappings() {
  std::vector<Mapping> found;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string rights, offset, device, inode, name;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> rights >> offset >> device >>
        inode >> name;
    if (rights[2] == 'x') found.push_back({begin, end, rights[1] == 'w', name.empty()});
  }
  return found;
}

}  // namespace ppl::test
