#include "inference/newton/problem.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compile/simplify.hpp"
#include "distributions/location_scale.hpp"
#include "graph/alignment.hpp"
#include "graph/shapes.hpp"
#include "inference/engine/engine.hpp"
#include "inference/newton/constants.hpp"
#include "ppl/ops.hpp"

namespace ppl::newton {
namespace {

using PartKind = GuideStructure::Part::Kind;

bool suits_newton(FitEngine& fit) {
  const FitOptions& options = fit.options();
  const TracedElbo& plain = fit.plain();
  const auto is_masked = [](const Site& site) {
    return site.kind == Site::Kind::Latent && site.mask.defined();
  };
  const auto is_weighted = [](const Site& site) { return uniform_value(site.scale) != 1; };
  return !options.elbo.importance_weighted && options.elbo.particles == 1 && !options.clip.value &&
         !options.clip.norm && fit.minibatches().plates().size() <= 1 && plain.states.empty() &&
         plain.traces.enumerated().empty() &&
         std::ranges::none_of(plain.traces.model.sites(), is_masked) &&
         std::ranges::none_of(plain.traces.guide.sites(), is_weighted);
}

/// Finds the unknowns in the fit's traces, and the nodes that they will stand in for.
class Unknowns {
 public:
  explicit Unknowns(FitEngine& fit) : fit_(&fit), traces_(fit.plain().traces) {
    problem.parameters = &fit.parameters();
    problem.dtype = fit.options().precision;
  }

  /// Returns false if the guide has a part that these steps cannot fit.
  bool add_latents() {
    for (const GuideStructure::Part& part : fit_->plain().structure.parts) {
      // A part that is frozen is just noise in the loss.
      if (part.latents.empty() || find(part.latents.front(), ParameterRole::Location) == nullptr)
        continue;
      if (part.kind == PartKind::Sparse) {
        sparse = part.layout.get();
      } else if (part.kind != PartKind::Independent && part.kind != PartKind::Point) {
        return false;
      }
      for (const std::string& name : part.latents) {
        const Parameter* location = find(name, ParameterRole::Location);
        const Parameter* log_scale = find(name, ParameterRole::LogScale);
        const Site* drawn = traces_.guide.find(name);
        const Site* latent = traces_.model.find(name);
        if (location == nullptr || drawn == nullptr || latent == nullptr ||
            part.has_spread() != (log_scale != nullptr))
          return false;
        add(*latent, *drawn, location, log_scale);
      }
    }
    return true;
  }

  void add_params() {
    for (const Site& site : traces_.model.sites()) {
      const auto found = std::ranges::find(fit_->parameters().all(), site.name, &Parameter::name);
      if (site.kind == Site::Kind::Param && found != fit_->parameters().all().end() &&
          std::ranges::count(problem.locations, &*found) == 0)
        add(site, site, &*found, nullptr);
    }
  }

  /// Whether they account for all that the fit learns.
  bool are_all() const {
    return std::ranges::all_of(fit_->parameters().all(), [&](const Parameter& parameter) {
      return !parameter.learned || parameter.is_regression() ||
             std::ranges::count(problem.locations, &parameter) +
                     std::ranges::count(problem.log_scales, &parameter) >
                 0;
    });
  }

  Problem problem;
  std::vector<curvature::Unknown> unknowns;
  NodeMap<Tensor> stand_ins;
  const SparseLayout* sparse = nullptr;

 private:
  const Parameter* find(const std::string& latent, ParameterRole role) const {
    return fit_->parameters().find(latent, role);
  }

  void add(const Site& site, const Site& drawn, const Parameter* location,
           const Parameter* log_scale) {
    unknowns.push_back(unknown_for(site, location->value, drawn.plates));
    stand_ins[id(drawn.value)] = cast(unknowns.back().value, drawn.value.dtype());
    if (site.kind == Site::Kind::Latent && is_normal(site.distribution) &&
        uniform_value(site.scale) == 1) {
      problem.normal_priors[static_cast<int>(problem.locations.size())] = {
          site.distribution.density().mean(), 1 / site.distribution.density().variance()};
    }
    problem.locations.push_back(location);
    problem.log_scales.push_back(log_scale);
  }

  FitEngine* fit_;
  const Traces& traces_;
};

/// Whether the log density has a kink, whose curvature no second derivative shows. The formulas of
/// families branch and clamp only where they are smooth, apart from an absolute value as in
/// Laplace's.
bool has_kink(const Site& site, const NodeMap<Tensor>& stand_ins, const NodeSet& smooth) {
  const Tensors order = topological_order({site.log_prob()});
  // What two calls have in common was made before them, by the model.
  const Tensors again = topological_order({site.log_prob()});
  NodeSet written;
  for (const Tensor& x : again) written.insert(id(x));
  Tensors sources = order;
  std::erase_if(sources, [&](const Tensor& x) { return !stand_ins.contains(id(x)); });
  const NodeSet varying = dependents(order, sources);
  const auto is_kink = [&](const Tensor& x) {
    if (x->op != Op::Elementwise && x->op != Op::Reduce) return false;
    constexpr std::array kinks{Fn::Abs, Fn::Max, Fn::Min, Fn::Floor, Fn::Less, Fn::LessEqual};
    if (written.contains(id(x))) return std::ranges::count(kinks, x->fn()) > 0;
    return x->is(Fn::Neg) && x->inputs[0]->is(Fn::Abs);
  };
  return std::ranges::any_of(order, [&](const Tensor& x) {
    return varying.contains(id(x)) && !smooth.contains(id(x)) && is_kink(x);
  });
}

bool has_network(const Problem& problem) {
  std::int64_t weights = 0;
  for (const int member : problem.sparsity().border.members) {
    const Parameter& location = *problem.locations[member];
    if (location.role == ParameterRole::Plain) weights += location.whole.size();
  }
  return weights > most_border_params;
}

}  // namespace

Tensor Problem::loss(bool reads_minibatch) const {
  Tensor total = zeros({}, DType::Float64);
  for (const Term& term : terms) {
    if (term.reads_minibatch == reads_minibatch) total = total + term.loss;
  }
  return total;
}

Tensors Problem::at(const Tensors& graphs, const Tensors& values) const {
  NodeMap<Tensor> replacements;
  for (std::size_t unknown = 0; unknown < values.size(); ++unknown)
    replacements[id(sparsity().unknowns[unknown].value)] = values[unknown];
  return substitute(graphs, replacements);
}

Tensors Problem::means() const {
  Tensors all;
  for (const Parameter* location : locations) all.push_back(location->value);
  return all;
}

bool Problem::has_common_prior(int unknown, const Group& group) const {
  const auto found = normal_priors.find(unknown);
  if (found == normal_priors.end() || group.plates.size() != 1) return false;
  const int axis = sparsity().axes_of(unknown, group.plates).front();
  const int rank = sparsity().unknowns[unknown].value.rank();
  const auto is_common = [&](const Tensor& x) { return is_unit(with_rank(x.shape(), rank)[axis]); };
  return is_common(found->second.mean) && is_common(found->second.precision);
}

Tensor Problem::scale(int unknown) const {
  return log_scales[unknown] != nullptr ? exp(log_scales[unknown]->value) : scalar(0, dtype);
}

Tensor Problem::unit(int unknown) const {
  if (sparsity().unknowns[unknown].feeds_exponential) return scalar(1, dtype);
  return maximum(maximum(abs(locations[unknown]->value), most_scale_growth * scale(unknown)), 1);
}

Tensor Problem::least_precision(int unknown) const {
  if (log_scales[unknown] == nullptr) return scalar(tiny_precision, dtype);
  if (sparsity().unknowns[unknown].feeds_exponential)
    return 1 / (square(scale(unknown)) + most_variance_growth);
  return 1 / square(unit(unknown));
}

const Parameter* Problem::regression(const Group& group, ParameterRole role) const {
  return parameters->find(sparsity().unknowns[group.members.front()].name, role);
}

std::vector<Regressions> Problem::regressions(Tensor Parameter::* part) const {
  std::vector<Regressions> all;
  for (const Group& group : sparsity().groups) {
    const auto value = [&](ParameterRole role) {
      const Parameter* parameter = regression(group, role);
      return parameter != nullptr ? parameter->*part : Tensor();
    };
    all.push_back({value(ParameterRole::Ties), value(ParameterRole::Band),
                   value(ParameterRole::Arrows), value(ParameterRole::Response)});
  }
  return all;
}

std::vector<int> Problem::row_groups() const {
  std::vector<int> numbers;
  for (int number = 0; number < std::ssize(sparsity().groups); ++number) {
    if (sparsity().groups[number].has_rows()) numbers.push_back(number);
  }
  return numbers;
}

double Problem::elements() const {
  double count = 0;
  for (const Parameter* location : locations) count += static_cast<double>(location->whole.size());
  return count;
}

std::optional<Problem> problem_of(FitEngine& fit) {
  if (!suits_newton(fit)) return std::nullopt;
  Unknowns found(fit);
  if (!found.add_latents()) return std::nullopt;
  found.add_params();
  const auto is_empty = [](const curvature::Unknown& unknown) { return unknown.value.size() == 0; };
  if (found.unknowns.empty() || !found.are_all() || std::ranges::any_of(found.unknowns, is_empty))
    return std::nullopt;

  // The few draws of a round do not average out over so few unknowns, and gradient steps are cheap.
  if (found.sparse == nullptr && found.problem.elements() <= most_dense_unknowns &&
      fit.plain().traces.elements() <= most_dense_batched_elements)
    return std::nullopt;
  // The maps into the supports clamp only against rounding.
  Tensors constrained;
  for (const Site& site : fit.plain().traces.model.sites()) {
    if (site.kind == Site::Kind::Latent || site.kind == Site::Kind::Param)
      constrained.push_back(site.value);
  }
  NodeSet smooth;
  for (const Tensor& x : topological_order(constrained)) smooth.insert(id(x));
  for (const Site& site : fit.plain().traces.model.sites()) {
    if (site.is_scored() && has_kink(site, found.stand_ins, smooth)) return std::nullopt;
  }

  Problem& problem = found.problem;
  const Terms terms = model_terms(fit.plain().traces);
  Tensors losses;
  for (const Term& term : terms) losses.push_back(-term.total);
  losses = substitute(losses, found.stand_ins);
  for (auto& [unknown, prior] : problem.normal_priors) {
    for (Tensor* each : {&prior.mean, &prior.precision}) {
      *each = simplify(substitute({*each}, found.stand_ins))[0];
      if ((*each)->is(Fn::Copy)) *each = Tensor((*each)->inputs[0]);
    }
  }
  Tensors values;
  for (const curvature::Unknown& unknown : found.unknowns) values.push_back(unknown.value);
  const NodeSet varying = dependents(topological_order(losses), values);
  NodeSet per_row;
  for (const curvature::Unknown& unknown : found.unknowns) {
    if (std::ranges::any_of(unknown.plates, &Plate::subsampled)) per_row.insert(id(unknown.value));
  }
  const bool has_batch = !fit.minibatches().plates().empty();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    // The prior of a frozen latent would only add noise.
    if (!varying.contains(id(losses[i])) && depends_on(losses[i], fit.stream())) continue;
    Problem::Term& term =
        problem.terms.emplace_back(Problem::Term{terms[i].site, losses[i], !has_batch});
    for (const Tensor& x : topological_order({term.loss})) {
      if (x->attributes.role == Role::Parameter || fit.feeds().has(x)) return std::nullopt;
      term.reads_minibatch |= per_row.contains(id(x)) ||
                              (x->attributes.role == Role::Minibatch && id(x) != id(fit.stream()));
    }
  }

  if (found.sparse == nullptr) {
    problem.layout.sparsity = curvature::find_sparsity(found.unknowns, losses);
    problem.layout.is_tied.resize(problem.sparsity().groups.size());
  } else {
    problem.layout = *found.sparse;
    std::vector<curvature::Unknown>& unknowns = problem.layout.sparsity.unknowns;
    if (unknowns.size() != found.unknowns.size()) return std::nullopt;
    for (std::size_t i = 0; i < unknowns.size(); ++i) unknowns[i].value = found.unknowns[i].value;
  }
  if (!problem.sparsity().is_faithful || has_network(problem)) return std::nullopt;
  return std::move(problem);
}

}  // namespace ppl::newton
