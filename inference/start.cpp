#include "inference/start.hpp"

#include <algorithm>

#include "effects/site.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

constexpr int draws = 15;

/// By Batcher's odd-even merge sort, whose fixed comparisons make it an elementwise expression.
Tensor median(Tensors values) {
  const int size = static_cast<int>(values.size());
  for (int run = 1; run < size; run *= 2) {
    for (int gap = run; gap > 0; gap /= 2) {
      for (int low = 0; low + gap < size; ++low) {
        const bool is_lower = ((low - gap % run) / gap) % 2 == 0 && low >= gap % run;
        if (!is_lower || low / (2 * run) != (low + gap) / (2 * run)) continue;
        const Tensor smaller = minimum(values[low], values[low + gap]);
        values[low + gap] = maximum(values[low], values[low + gap]);
        values[low] = smaller;
      }
    }
  }
  return values[size / 2];
}

class StartAtMedian : public Handler {
 public:
  explicit StartAtMedian(DType precision) : precision_(precision) {}

  void process(Site& site) override {
    if (site.value.defined()) return;
    if (site.initial.defined()) site.value = cast(minibatch_of(site, site.initial), precision_);
    site.sampler = [](const Distribution& distribution, const Noise& given) {
      Noise noise = given.fork("start");
      Tensors values;
      for (int i = 0; i < draws; ++i) {
        noise.stream = i;
        values.push_back(distribution.sample(noise));
      }
      return median(std::move(values));
    };
  }

 private:
  DType precision_;
};

}  // namespace

Trace starting_trace(const Model& model, const FitOptions& options) {
  const Scope start{StartAtMedian(options.precision)};
  const Scope seeded{Seed(options.seed, 0, options.precision)};
  return trace(model);
}

}  // namespace ppl
