#include "inference/automatic/guide_layout.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <string>

#include "effects/stack.hpp"
#include "graph/shapes.hpp"
#include "graph/walk.hpp"
#include "inference/density/log_joint.hpp"
#include "inference/engine/engine.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

using PartKind = GuideStructure::Part::Kind;

bool is_learned_param(const Site& site) {
  return site.kind == Site::Kind::Param && site.value->op == Op::Variable;
}

/// The parameters of one part of a guide. One that a handler has frozen is null.
std::vector<const Parameter*> parameters_of(const GuideStructure::Part& part,
                                            const Parameters& parameters) {
  std::vector<const Parameter*> own;
  for (const std::string& latent : part.latents) {
    own.push_back(parameters.find(latent, ParameterRole::Location));
    if (part.has_spread()) own.push_back(parameters.find(latent, ParameterRole::LogScale));
    if (part.kind == PartKind::LowRank)
      own.push_back(parameters.find(latent, ParameterRole::Loadings));
  }
  if (part.kind == PartKind::FullRank)
    own.push_back(parameters.find(part.latents.front(), ParameterRole::Correlation));
  return own;
}

/// Whether the guide's declared structure and the model's params account for all that the fit
/// learns. A guide may have more sites than it declares, and a handler may have frozen a parameter.
bool is_fully_declared(FitEngine& fit) {
  const TracedElbo& plain = fit.plain();
  std::set<std::string> expected;
  std::set<std::string> latents;
  for (const GuideStructure::Part& part : plain.structure.parts) {
    if (part.kind == PartKind::Sparse) return false;
    for (const Parameter* parameter : parameters_of(part, fit.parameters())) {
      if (parameter == nullptr) return false;
      expected.insert(parameter->name);
    }
    latents.insert(part.latents.begin(), part.latents.end());
  }
  for (const Site& site : plain.traces.guide.sites()) {
    const bool is_declared = site.kind == Site::Kind::Latent &&
                             (site.space == Site::Space::Auxiliary || latents.contains(site.name));
    if (!is_declared && site.kind != Site::Kind::Param && site.kind != Site::Kind::State)
      return false;
  }
  for (const Site& site : plain.traces.model.sites()) {
    if (site.kind == Site::Kind::State) return false;
    if (is_learned_param(site)) expected.insert(site.name);
  }
  std::set<std::string> learned;
  for (const Parameter& parameter : fit.parameters().all()) {
    if (parameter.plate) return false;
    if (parameter.learned) learned.insert(parameter.name);
  }
  return learned == expected;
}

NormalPart normal_part(const GuideStructure::Part& part, std::span<const Segment> segments,
                       const Parameters& parameters) {
  NormalPart normal{.kind = part.kind};
  for (const Segment& segment : segments) {
    const Parameter& location = *parameters.find(segment.site, ParameterRole::Location);
    const Shape& shape = location.whole.shape();
    const auto axis = std::ranges::find(location.plates, part.block) - location.plates.begin();
    for (std::int64_t i = 0; i < segment.size; ++i) {
      std::size_t group = part.kind == PartKind::Independent ? normal.groups.size() : 0;
      if (!part.block.empty()) group = i / contiguous_strides(shape)[axis] % shape[axis].size;
      normal.groups.resize(std::max(normal.groups.size(), group + 1));
      normal.groups[group].push_back(segment.first + i);
    }
  }
  if (part.kind == PartKind::LowRank)
    normal.rank = parameters.find(part.latents.front(), ParameterRole::Loadings)->whole.size(-1);
  return normal;
}

bool has_draws_or_inputs(const Tensor& value, FitEngine& fit) {
  return std::ranges::any_of(topological_order({value}), [&](const Tensor& x) {
    return id(x) == id(fit.stream()) || fit.feeds().has(x);
  });
}

/// Undefined if the model cannot be traced in float64.
Tensor log_joint_of(FitEngine& fit, const Coordinates& coordinates, const Tensor& point,
                    const NamedTensors& centres) {
  const Isolation isolation;
  const Scope batched(fit.minibatches());
  const Scope fed(fit.feeds());
  try {
    return log_joint_at(point, coordinates, fit.model(), fit.prior(), fit.options(),
                        Seed(fit.options().seed, fit.stream(), DType::Float64), centres)
        .value;
  } catch (const Error&) {
    return {};  // The fit has traced the model before, so only the precision can be at fault.
  }
}

}  // namespace

std::optional<GuideLayout> guide_layout(FitEngine& fit, std::int64_t most_unknowns) {
  if (!is_fully_declared(fit)) return std::nullopt;
  const Trace& model = fit.plain().traces.model;
  const Parameters& parameters = fit.parameters();
  GuideLayout layout{Coordinates(model)};
  Coordinates& coordinates = layout.coordinates;

  for (const GuideStructure::Part& part : fit.plain().structure.parts) {
    const bool has_jacobian = part.kind != PartKind::Point;
    for (const std::string& name : part.latents) {
      // Without its Jacobian, a density is flat towards a mode that lies on a bound.
      const bool is_posterior =
          has_jacobian || model.at(name).distribution.support().is_unconstrained();
      coordinates.append({.site = name, .has_jacobian = has_jacobian, .is_posterior = is_posterior},
                         parameters.find(name, ParameterRole::Location)->whole.size());
    }
    if (coordinates.size > most_unknowns) return std::nullopt;
    if (part.has_spread()) {
      layout.normals.push_back(
          normal_part(part, std::span(coordinates.segments).last(part.latents.size()), parameters));
    } else {
      layout.has_point_latents = true;
    }
  }
  for (const Site& site : model.sites()) {
    if (is_learned_param(site) && coordinates.find(site.name) == nullptr)
      coordinates.append(param_segment(site.name), parameters.at(site.name).whole.size());
  }
  if (coordinates.size == 0 || coordinates.size > most_unknowns) return std::nullopt;
  return layout;
}

std::optional<BatchedDensity> density_of(FitEngine& fit, const GuideLayout& layout,
                                         double most_elements, Index most_lanes) {
  // A guide that is a point asks for few points at a time, so spare lanes pay only if they are
  // cheap.
  const double elements = fit.plain().traces.elements();
  const Index lanes_for_point = elements < BatchedDensity::cost_of_launch ? 8 : 1;
  const Index lanes = layout.normals.empty() ? lanes_for_point : most_lanes;
  if (BatchedDensity::least_cost(elements, fit.minibatches(), lanes) > most_elements)
    return std::nullopt;
  return density_of(fit, layout.coordinates, {}, lanes);
}

std::optional<BatchedDensity> density_of(FitEngine& fit, const Coordinates& coordinates,
                                         const NamedTensors& centres, Index lanes) {
  const Tensor point = variable("a point", Role::Parameter, DType::Float64, {coordinates.size});
  const Tensor log_joint = log_joint_of(fit, coordinates, point, centres);
  if (!log_joint.defined() || has_draws_or_inputs(log_joint, fit)) return std::nullopt;
  BatchedDensity density(fit.machine(), fit.minibatches(), log_joint, point,
                         fit.plain().traces.elements(), lanes);
  density.after_launch = [&fit](Index points) {
    fit.density_evaluations += points;
    if (fit.heartbeat) fit.heartbeat();
  };
  return density;
}

}  // namespace ppl
