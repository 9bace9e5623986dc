// What every kernel file includes before Highway compiles it once for each instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <type_traits>

#include "cpu/kernels.hpp"

// The thread sanitizer's runtime has these, and its headers do not.
extern "C" void __tsan_read_range(const void* at, std::size_t bytes);
extern "C" void __tsan_write_range(void* at, std::size_t bytes);

// Vectors of unknown size cannot be members of a struct, so Arm uses NEON. The x86 sets left out
// would add build time and nothing that these kernels use.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | (HWY_AVX3 - 1))
