// What the fuzzers share. Input may be refused with `Error`; anything else is a finding.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ppl/error.hpp"
#include "ppl/log.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size);

namespace ppl::fuzz {

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

template <class Work>
void unless_refused(const Work& work) {
  const ThreadWarnings quiet([](std::string_view) {});
  try {
    work();
  } catch (const Error& error) {
    require(*error.what() != 0, "a refusal has a message");
  }
}

/// The path of a file in memory, which holds these bytes until the next call.
inline std::string as_file(const std::uint8_t* bytes, std::size_t size) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == static_cast<ssize_t>(size),
          "the input is written");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace ppl::fuzz
