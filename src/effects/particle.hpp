// While this handler is active, draws depend on which particle they are for. The model is still
// traced once: the batching pass then puts all the particles in the variable's place.
#pragma once

#include "graph/node.hpp"
#include "ppl/model.hpp"

namespace ppl {

class Particle : public Handler {
 public:
  /// It stands before a site's plates, as if it were one more of them.
  const Tensor& number() const { return number_; }

 private:
  Tensor number_ = counter("the particle");
};

}  // namespace ppl
