#include "ppl/simulate.hpp"

#include "effects/site.hpp"
#include "effects/stack.hpp"
#include "inference/fit.hpp"
#include "inference/site_reader.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Clears each observed value, so that it is drawn, and puts in the fixed ones.
class Redraw : public Handler {
 public:
  Redraw(const NamedTensors& fixed, DType precision) : fixed_(fixed), precision_(precision) {}

  void process(Site& site) override {
    if (site.kind == Site::Kind::Observed) site.value = {};
    if (const auto given = fixed_.find(site.name); given != fixed_.end()) {
      site.value = given_value(site, cast(given->second, precision_));
    } else if (site.initial.defined()) {
      site.value = minibatch_of(site, cast(site.initial, precision_));
    }
  }

 private:
  const NamedTensors& fixed_;
  DType precision_;
};

}  // namespace

// A draw is a function of its place, so each site can have a program of its own: the latents that
// it depends on come out the same there as in theirs.
void simulate(const Model& model, const FitOptions& options,
              const std::function<void(const Draw&)>& receive, const NamedTensors& fixed) {
  check(options);
  Minibatches minibatches;
  const Trace sites = [&] {
    const Isolation isolation;
    const Scope batched(minibatches);
    const Scope seeded{
        Seed(Noise::over({}, options.seed).fork("simulate").key, 0, options.precision)};
    return trace(handle(model, Redraw(fixed, options.precision)));
  }();
  for (const auto& entry : fixed) sites.at(entry.first);

  for (const Site& site : sites.sites()) {
    Machine machine(DeviceOptions{options.threads, options.device});
    SiteReader reader(site, site.value, machine, minibatches);
    Draw draw{site_info(site), std::vector<std::int64_t>(site.shape().size()), {}};
    reader.for_each_part([&](const Tensor& part, std::int64_t start) {
      if (!draw.start.empty()) draw.start[reader.axis()] = start;
      draw.values = part;
      receive(draw);
    });
  }
}

}  // namespace ppl
