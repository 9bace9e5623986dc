// Counts the heap allocations of all threads, through `new` or the C library.
#pragma once

#include <cstdint>
#include <functional>

namespace ppl::test {

struct Allocations {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
};

Allocations allocations_during(const std::function<void()>& action);
/// The most by which the heap in use grows meanwhile, as seen at each allocation of a page or more.
std::int64_t peak_heap_during(const std::function<void()>& action);

}  // namespace ppl::test
