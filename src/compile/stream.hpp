// Moves work on whole sequences into the scans beside it. A large sequence that is computed step by
// step goes into the body that reads it, as does an earlier scan that makes it, and a sum over the
// steps of large outputs becomes a carry. Done before the gradient is taken, this leaves a
// recurrent network, from its embedding to its loss, with nothing that is as long as the sequence.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// For a simplified graph. Returns the same roots if there is nothing to move.
Tensors stream_sequences(const Tensors& roots);

}  // namespace ppl
