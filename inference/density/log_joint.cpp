#include "inference/density/log_joint.hpp"

#include <utility>

#include "effects/density.hpp"
#include "inference/guides/unconstrained.hpp"
#include "inference/objectives/elbo.hpp"
#include "ppl/distributions.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Reads the unknowns from a point: the params as a handler, and the latents as a guide.
class AtPoint : public Handler {
 public:
  AtPoint(const Coordinates& coordinates, Tensor point, const NamedTensors& centres)
      : coordinates_(&coordinates), point_(std::move(point)), centres_(&centres) {}

  void process(Site& site) override {
    if (site.kind != Site::Kind::Param || site.value.defined()) return;
    if (const Segment* segment = coordinates_->find(site.name))
      site.value = part(*segment, site.shape());
    else if (centres_->contains(site.name))
      site.value = centres_->at(site.name);
  }

  void operator()(const Trace& prior) const {
    for (const UnconstrainedLatent& latent : unconstrained_latents(prior)) {
      const Segment* segment = coordinates_->find(latent.site.name);
      if (segment == nullptr) continue;
      const Tensor value = part(*segment, shape_of(latent.plates));
      latent.sample(segment->has_jacobian ? make_distribution<Marginal>(value, value, 0.0)
                                          : Distribution(Delta(value)));
    }
  }

 private:
  Tensor part(const Segment& segment, const Shape& shape) const {
    const Tensor own = slice(point_, 0, segment.first, segment.first + segment.size);
    if (!centres_->contains(segment.site)) return reshape(own, shape);
    return centres_->at(segment.site) + reshape(own, segment.size == 1 ? Shape() : shape);
  }

  const Coordinates* coordinates_;
  Tensor point_;
  const NamedTensors* centres_;
};

}  // namespace

// Under a guide that is a point and has no density of its own, the ELBO is the log joint density.
LogJoint log_joint_at(const Tensor& point, const Coordinates& coordinates, const Model& model,
                      const Trace& prior, FitOptions options, Seed seed,
                      const NamedTensors& centres) {
  options.precision = DType::Float64;
  AtPoint at_point(coordinates, point, centres);
  const Scope given(at_point);
  const Scope seeded(std::move(seed));
  const Traces traces = trace_guide_and_model(model, at_point, prior, options);
  return {traces.model, estimate_elbo(traces, {}, Tensor())};
}

}  // namespace ppl
