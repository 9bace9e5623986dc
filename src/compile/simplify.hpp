// Folds constants, merges equal nodes, and applies the rules of algebra.hpp until none fits.
#pragma once

#include <cstdint>

#include "ppl/tensor.hpp"

namespace ppl {

/// A graph that is still to be differentiated must keep its custom gradients.
enum class Purpose : std::uint8_t { Compute, Differentiate };

Tensors simplify(const Tensors& roots, Purpose purpose = Purpose::Compute);
/// The same, with `stream_sequences` applied too.
Tensors simplify_and_stream(const Tensors& roots, Purpose purpose = Purpose::Compute);

}  // namespace ppl
