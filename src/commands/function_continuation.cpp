#include "commands/function_continuation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "commands/function_model.hpp"
#include "effects/site.hpp"
#include "effects/stack.hpp"
#include "lang/lower/guide.hpp"
#include "ppl/eval.hpp"
#include "ppl/log.hpp"
#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

using traced::BoundFunction;
using traced::PlateNote;
using traced::Survey;

bool has_latents(const Survey& survey, const std::string& plate) {
  return std::ranges::any_of(survey.sites, [&](const SiteInfo& site) {
    return (site.kind == Site::Kind::Latent || site.kind == Site::Kind::Param) &&
           std::ranges::count(site.plates, plate) > 0;
  });
}

bool are_equal(const WholeArray& a, const WholeArray& b) {
  if (a.matrix || b.matrix || a.empty() || b.empty()) return a.empty() && b.empty();
  return a.values.shape() == b.values.shape() && to_vector(a.values) == to_vector(b.values);
}

/// Data that were given again as they were, such as a covariate of the groups, have no new rows.
bool is_as_fitted(PlateId plate, const Inputs& inputs, const Inputs& fitted) {
  return std::ranges::all_of(inputs.variables, [&](const Variable& variable) {
    if (std::ranges::count(variable.plates, plate) == 0) return true;
    const Variable* old = fitted.find_variable(variable.name);
    return old != nullptr && variable.gaps.empty() && variable.codes.empty() &&
           are_equal(variable.numbers, old->numbers);
  });
}

/// The plates of the data whose rows are new, and the same plates as they were fitted.
std::vector<std::pair<const PlateInfo*, const PlateInfo*>> replaced_plates(const Inputs& inputs,
                                                                           const Inputs& fitted) {
  std::vector<std::pair<const PlateInfo*, const PlateInfo*>> plates;
  for (PlateId id = 0; std::cmp_less(id, inputs.plates.size()); ++id) {
    const PlateInfo& data = inputs.plates[id];
    const auto old = std::ranges::find(fitted.plates, data.name, &PlateInfo::name);
    if (data.rows == PlateInfo::Rows::Replaced && old != fitted.plates.end() &&
        !is_as_fitted(id, inputs, fitted))
      plates.emplace_back(&data, &*old);
  }
  return plates;
}

/// A statistic over the rows, such as the mean that centres a predictor, stays that of the fit.
void keep_statistics(const Survey& before, const Inputs& inputs, const Inputs& fitted,
                     traced::Tracing& fresh) {
  for (const auto& [data, old] : replaced_plates(inputs, fitted)) {
    for (const auto& [occurrence, aggregate] : before.found.aggregates) {
      // One number may summarise a part of the rows. In a loop it may belong to one row.
      const bool is_summary = aggregate.statistic && aggregate.statistic->shape().empty() &&
                              occurrence.second == 0 &&
                              !before.found.aggregates.contains({occurrence.first, 1});
      if (!is_summary && !aggregate.lengths.contains(old->size())) continue;
      if (aggregate.statistic) {
        fresh.fitted_statistics[occurrence] = *aggregate.statistic;
      } else if (occurrence.second == 0) {
        warn(
            fmt::format("{} starts afresh on the new rows, so a series or a statistic that is made "
                        "of it knows nothing of the fitted ones",
                        occurrence.first));
      }
    }
  }
}

/// A fitted extreme may scale a predictor, which is right, or size a grid, which new rows outgrow.
void check_extremes(const Survey& now) {
  for (const auto& [occurrence, fitted] : now.found.fitted_statistics) {
    const std::string& name = occurrence.first;
    const bool is_max = name.starts_with("max") || name.starts_with("nanmax");
    const auto own = now.found.aggregates.find(occurrence);
    if (!(is_max || name.starts_with("min") || name.starts_with("nanmin")) ||
        own == now.found.aggregates.end() || !own->second.statistic || !fitted.shape().empty())
      continue;
    const double kept = item(fitted.values);
    const double reached = item(own->second.statistic->values);
    if (is_max ? reached > kept : reached < kept) {
      warn(
          fmt::format("{} keeps its fitted value of {:g}, though the new rows reach {:g}; for "
                      "theirs, take it of np.asarray(...)",
                      name, kept, reached));
    }
  }
}

/// The plates of the function that have new rows.
struct NewRows {
  std::set<std::string> plates;
  /// Lengths that the new data share with the fitted ones. An axis of such a length may lie along
  /// them, unless it is of a plate that is known to be something else.
  std::set<std::int64_t> same_lengths;
  std::set<std::string> other_plates;
};

NewRows new_rows(const Survey& before, const Survey& now, const Inputs& inputs,
                 const Inputs& fitted) {
  NewRows rows;
  Names replaced;
  std::set<std::int64_t> growths;
  for (const auto& [data, old] : replaced_plates(inputs, fitted)) {
    replaced.push_back(data->name);
    growths.insert(data->size() - old->size());
    if (data->size() == old->size() && data->size() > 1) rows.same_lengths.insert(data->size());
  }
  for (const PlateNote& plate : now.found.plates) {
    const PlateNote* old = before.find_plate(plate.name);
    const std::int64_t growth = old == nullptr ? 0 : plate.size - old->size;
    const bool is_along = std::ranges::count(replaced, plate.along) > 0;
    if (growth != 0 && !is_along && !growths.contains(growth) && has_latents(now, plate.name)) {
      throw Error(fmt::format(
          R"(plate "{}" had {} elements in the fit and has {} with the new data, so its fitted values would be lost; give it a fixed size, or a column of text)",
          plate.name, old->size, plate.size));
    }
    if (old == nullptr || growth != 0 || is_along) {
      rows.plates.insert(plate.name);
    } else if (plate.labels || !plate.along.empty()) {
      rows.other_plates.insert(plate.name);
    }
  }
  return rows;
}

/// The fitted values of an unknown must not be taken for those of new rows.
void check_is_shared(const Site& site, const NewRows& rows) {
  const Shape shape = whole_shape(site);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!rows.same_lengths.contains(shape[axis].size) ||
        (axis < site.plates.size() && rows.other_plates.contains(site.plates[axis].name())))
      continue;
    fail(site,
         "it is as long as the new data, but nothing shows whether it lies along them; if it "
         "does, put it over their plate, and if not, over a plate with labels");
  }
}

bool is_over_new_rows(const Site& site, const std::set<std::string>& new_plates) {
  return std::ranges::any_of(new_plates, [&](const std::string& plate) {
    return std::ranges::count(site.plates, traced::new_rows_of(plate), &Plate::name) > 0;
  });
}

/// Renames the sites that are new. Those that the run over the `fitted` data has sent are not sent
/// again.
class NewSites : public Handler {
 public:
  NewSites(NewRows rows, const Trace* fitted) : rows_(std::move(rows)), fitted_(fitted) {}

  void process(Site& site) override {
    if (site.kind == Site::Kind::Noise || site.kind == Site::Kind::State) return;
    const bool is_unknown = site.kind == Site::Kind::Latent || site.kind == Site::Kind::Param;
    if (!is_unknown || is_over_new_rows(site, rows_.plates)) {
      site.name.insert(0, new_prefix);
      return;
    }
    check_is_shared(site, rows_);
    if (site.kind == Site::Kind::Latent && site.distribution.categories())
      throw Error(fmt::format(R"("{}" is summed out, so only the fitted rows tell its posterior)",
                              site.name));
    if (const Site* sent = fitted_ != nullptr ? fitted_->find(site.name) : nullptr) {
      site.value = sent->value;
      site.stop = true;
    }
  }

 private:
  NewRows rows_;
  const Trace* fitted_;
};

/// Draws the latents of new rows from their prior, and records them for the results.
class FromPrior : public Block {
 public:
  FromPrior() : Block(is_new_latent) {}

  void postprocess(Site& site) override {
    if (is_new_latent(site)) drawn_.push_back(site);
  }
  void record() const {
    for (const Site& site : drawn_) {
      if (site.distribution.traits().improper || site.distribution.traits().lacks_sampler)
        throw Error(fmt::format("new rows cannot be drawn from {}", site.distribution.name()));
      deterministic(site.name, site.value, site.plates);
    }
  }

 private:
  static bool is_new_latent(const Site& site) {
    return site.kind == Site::Kind::Latent && site.name.starts_with(new_prefix);
  }

  std::vector<Site> drawn_;
};

/// Sends the fitted latents and params, of the old rows too, since a joint guide expects them all.
Trace fitted_unknowns(const Model& fitted) {
  const Scope hidden{Block([](const Site& site) {
    const bool is_summed_out = site.kind == Site::Kind::Latent && site.distribution.categories();
    return is_summed_out || (site.kind != Site::Kind::Latent && !site.initial.defined());
  })};
  return trace(fitted);
}

Model from_prior(Model model) {
  return [model = std::move(model)] {
    FromPrior prior;
    {
      const Scope scope(prior);
      model();
    }
    prior.record();
  };
}

}  // namespace

FunctionContinuation function_continuation(const Spec& spec, const Inputs& inputs,
                                           const FittedSpec& fitted) {
  const BoundFunction old(fitted.spec(), fitted.inputs);
  const Survey before = old.survey();
  BoundFunction fresh(spec, inputs, &fitted.inputs);
  keep_statistics(before, inputs, fitted.inputs, fresh.given);
  const NewRows rows = new_rows(before, fresh.survey(), inputs, fitted.inputs);
  const std::set<std::string>& new_plates = rows.plates;
  fresh.given.with_new_rows = new_plates;
  const Survey now = fresh.survey();
  check_extremes(now);

  const bool needs_fit = std::ranges::any_of(now.sites, [&](const SiteInfo& site) {
    const bool is_scored = site.kind == Site::Kind::Observed || site.kind == Site::Kind::Factor;
    return is_scored && !now.found.unobserved.contains(site.name);
  });
  const std::optional<Guide> written = fresh.written_guide();
  // Nothing can look back at a row of a plate with a batch.
  const bool forgets_rows =
      written || std::ranges::any_of(before.found.plates, [&](const PlateNote& plate) {
        return new_plates.contains(plate.name) && plate.batch > 0 && plate.batch < plate.size;
      });
  const Model renamed = [old = old.model(), fresh = fresh.model(), forgets_rows, rows] {
    const Trace sent = forgets_rows ? Trace() : fitted_unknowns(old);
    const Scope scope{NewSites(rows, &sent)};
    fresh();
  };
  const auto encoding = [&](Guide rest, bool is_fresh) {
    return with_encoder(spec, inputs, inputs, std::move(rest),
                        std::string(is_fresh ? new_prefix : ""));
  };
  const auto written_anew = [written, rows, needs_fit] {
    const Scope unused{
        Block([&](const Site& site) { return !needs_fit && site.name.starts_with(new_prefix); })};
    const Scope scope{NewSites(rows, nullptr)};
    (*written)(Trace());
  };
  return {{with_outcomes(needs_fit ? renamed : from_prior(renamed)),
           written ? Guide(written_anew) : continued_guide(spec.fit, fitted.draws, false, encoding),
           needs_fit},
          fresh.labels(now),
          {new_plates.begin(), new_plates.end()}};
}

}  // namespace ppl::spec
