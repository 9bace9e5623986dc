// Counts what each kernel of a program does, and sets that beside its time.
#pragma once

#include "device/device.hpp"
#include "ppl/profile.hpp"

namespace ppl {

/// `timings` may be null.
Profile profile_of(const Program& program, const Timings* timings);

}  // namespace ppl
