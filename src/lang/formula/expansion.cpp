#include "lang/formula/expansion.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "lang/formula/linear_predictor.hpp"
#include "lang/formula/plotted_effects.hpp"
#include "lang/formula/response.hpp"
#include "lang/inputs/entry.hpp"
#include "lang/toml/toml_text.hpp"
#include "ppl/log.hpp"

namespace ppl::spec::formula {
namespace {

constexpr std::int64_t least_rows_in_batches = 500'000;
constexpr std::int64_t rows_in_a_batch = 8192;

/// The mean and sd of the response, or of its logarithm, without zeros that have their own process.
struct ResponseScale {
  double mean = 0;
  double sd = 1;
};

class RegressionWriter {
 public:
  RegressionWriter(const Spec& spec, const Formula& formula, ChosenFamily chosen)
      : formula_(&formula),
        chosen_(std::move(chosen)),
        frame_(spec, formula),
        draft_(spec, frame_),
        response_(read_response(formula, chosen_, frame_, draft_)) {}

  void write() {
    Names parameters = chosen_.family.parameters;
    if (!response_.has_sigma) std::erase(parameters, "sigma");
    if (!chosen_.zeros.empty()) parameters.push_back(chosen_.zeros);
    check_predicted(parameters);
    if (std::ranges::count(parameters, "sigma") > 0 && response_.standard_error.empty())
      warn_if_no_residual();

    write_location();
    for (const std::string& parameter : parameters) write_parameter(parameter);
    values_["trials"] = response_.trials;
    if (const std::string& se = response_.standard_error; !se.empty()) {
      values_["sigma"] =
          response_.has_sigma ? fmt::format("sqrt({}^2 + {}^2)", values_["sigma"], se) : se;
    }
    write_likelihood();
    draft_.check_priors_are_used();
  }

  Frame& frame() { return frame_; }
  const Draft& draft() const { return draft_; }

 private:
  const Predictor* predictor_for(const std::string& parameter) const {
    const auto found = std::ranges::find(formula_->predictors, parameter,
                                         [](const Predictor& each) { return each.parameter.text; });
    return found == formula_->predictors.end() ? nullptr : &*found;
  }

  void check_predicted(const Names& parameters) const {
    for (const Predictor& predictor : std::span(formula_->predictors).subspan(1)) {
      const Expr& name = predictor.parameter;
      if (std::ranges::count(parameters, name.text) == 0) {
        fail(name.place,
             fmt::format("a further formula is for a parameter of the family, and {} has {}",
                         chosen_.family.name, parameters.empty() ? "none" : listed(parameters)));
      }
      if (predictor_for(name.text) != &predictor) fail(name.place, "this has a formula already");
    }
  }

  /// Either leaves the sampler a ridge or a funnel, and its warnings would not name the cause.
  void warn_if_no_residual() {
    if (predictor_for("sigma") == nullptr && draft_.given_prior({"sigma"}) != nullptr) return;
    if (sd_of(*response_.variable.values) == 0)
      warn("the response is the same in every row, so sigma has no spread to measure");
    for (const VaryingTerms& varying : formula_->predictors.front().varying) {
      if (!varying.effects.has_intercept || frame_.has_repeats(varying.groups)) continue;
      Names columns;
      for (const Expr& column : varying.groups) columns.push_back(column.text);
      warn(fmt::format("each group of {} has one row, so the data cannot tell its sd from sigma",
                       fmt::join(columns, ":")));
    }
  }

  /// `less` is taken from each value, after any logarithm.
  ResponseScale response_scale(const Values& less = {}) const {
    const Values& all = *response_.variable.values;
    Values y;
    for (std::size_t row = 0; row < all.size(); ++row) {
      if (all[row] == 0 && !chosen_.zeros.empty()) continue;
      y.push_back(chosen_.family.kind == ResponseKind::LogReal ? std::log(all[row]) : all[row]);
      if (!less.empty()) y.back() -= less[row];
    }
    if (y.empty()) return {};
    const double sd = sd_of(y);
    return {mean_of(y), sd > 0 ? sd : 1};
  }

  PredictedParameter location() {
    Values offset(frame_.size());
    for (const Expr& expr : formula_->predictors.front().offsets)
      std::ranges::transform(offset, *frame_.numbers(expr).values, offset.begin(), std::plus());
    if (chosen_.link == "identity" || chosen_.link == "softplus") {
      const auto [mean, sd] = response_scale(offset);
      return {.centre = mean, .scale = sd, .group_scale = sd};
    }
    const double mean = response_scale().mean;
    return {.centre = (chosen_.link == "log" && mean > 0 ? std::log(mean) : 0) - mean_of(offset)};
  }

  void write_location() {
    const Predictor& predictor = formula_->predictors.front();
    const FrameVariable& y = response_.variable;
    PredictedParameter parameter = location();
    std::string sum;
    if (chosen_.family.kind == ResponseKind::Nominal) {
      sum = "stack(0, ";
      for (const std::string& level : std::span(y.levels).subspan(1)) {
        parameter.name = "mu" + brms_spelling(level);
        sum += draft_.define(parameter.name,
                             write_predictor(predictor, parameter, frame_, draft_).sum) +
               ", ";
      }
      values_["over"] = name_in_code(y.plate);
      sum += values_["over"] + ')';
    } else {
      if (chosen_.family.kind == ResponseKind::Ordinal) {
        if (!predictor.fixed.has_intercept)
          fail(formula_->response.place,
               "an ordinal model's thresholds are its intercept; keep it");
        parameter.thresholds = values_["over"] =
            draft_.add_plate({.name = "threshold", .size = std::ssize(y.levels) - 1});
      }
      const LinearPredictor written = write_predictor(predictor, parameter, frame_, draft_);
      sum = written.sum;
      values_["thresholds"] = written.thresholds;
    }
    values_["mu"] = draft_.define("mu", sum);
    values_["mean"] = inverse_link(chosen_.link, values_["mu"]);
  }

  /// The default prior of a parameter beside the location, and a guess at it on the link's scale.
  std::pair<Unknown, double> default_for(const std::string& name) const {
    const auto [mean, sd] = response_scale();
    const auto positive = [&](const std::string& prior, double guess) {
      return std::pair(Unknown{name, prior, {}, Domain::Positive}, std::log(guess));
    };
    const auto around = [&](double guess) {
      return positive(fmt::format("LogNormal({}, 2.5)", number_near(std::log(guess), 0.05)), guess);
    };
    const std::string& family = chosen_.family.name;
    if (name == "sigma") return positive(fmt::format("HalfStudentT(3, {})", roughly(sd)), sd);
    if (name == "nu") return positive("Gamma(2, 0.1)", 10);
    if (name == chosen_.zeros) return {{name, "Beta(1, 1)", {}, Domain::UnitInterval}, 0};
    if (family == "negbinomial") return positive("InverseGamma(0.4, 0.3)", 1);
    if (family == "beta_binomial") return around(10);
    // By the method of moments, as if there were no predictors.
    if (family == "beta") return around(std::max(mean * (1 - mean) / (sd * sd) - 1, 1.0));
    return around(std::pow(std::max(mean / sd, 0.1), family == "gamma" ? 2 : 1));
  }

  void write_parameter(const std::string& name) {
    const auto [unknown, guess] = default_for(name);
    const Predictor* predictor = predictor_for(name);
    if (predictor == nullptr) {
      values_[name] = draft_.declare(unknown);
      draft_.show(name);
      return;
    }
    const std::string link = unknown.domain == Domain::Positive ? "log" : "logit";
    const std::string sum = write_predictor(*predictor, {name, guess}, frame_, draft_).sum;
    values_[name] = inverse_link(link, draft_.define(link + '_' + name, sum));
  }

  std::string filled_in(const std::string& text) const {
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const auto& [name, code] : values_) arguments.push_back(fmt::arg(name.c_str(), code));
    return fmt::vformat(text, arguments);
  }

  void write_likelihood() {
    const ResponseFamily& family = chosen_.family;
    const bool is_canonical = chosen_.link == family.links.front() && !family.canonical.empty();
    std::string distribution = filled_in(is_canonical ? family.canonical : family.distribution);
    std::string expected = filled_in(family.expected);
    if (!chosen_.zeros.empty()) {
      const std::string& gate = values_.at(chosen_.zeros);
      const bool is_hurdle = chosen_.zeros == "hu";
      expected = fmt::format("(1 - {}) * {}", gate, expected);
      if (is_hurdle &&
          (family.kind == ResponseKind::Count || family.kind == ResponseKind::OutOfTrials))
        expected += fmt::format(" / -expm1(log_prob({}, 0))", distribution);
      distribution =
          fmt::format("{}({}, {})", is_hurdle ? "Hurdle" : "ZeroInflated", distribution, gate);
    }
    draft_.define(is_truncated(*formula_) ? "untruncated_mean" : "expected", expected);
    draft_.add_line(fmt::format("{} ~ {}", response_.variable.code,
                                as_recorded(distribution, *formula_, response_, frame_)));
  }

  const Formula* formula_;
  ChosenFamily chosen_;
  Frame frame_;
  Draft draft_;
  Response response_;
  /// The code for each name in braces in the family's texts.
  std::map<std::string, std::string> values_;
};

Names all_columns(const Spec& spec) {
  if (spec.data.size() != 1) throw Error("a dot in a formula needs the data to be one table");
  const ThreadWarnings unused([](std::string_view) {});
  return OpenedEntry(spec.data.front(), AbsentData::Refuse, spec).columns();
}

/// The keys that the plate of the rows needs. As in R, a row that lacks a predictor is dropped; one
/// that lacks only its response is predicted.
Names row_assignments(const Spec& spec, const Formula& formula, const Frame& frame) {
  const PlateInfo& rows = frame.rows();
  const std::string prefix = "plates." + toml_key(rows.name);
  Names assignments;
  if (rows.batch == 0 && rows.size() >= least_rows_in_batches)
    assignments.push_back(fmt::format("{}.batch={}", prefix, rows_in_a_batch));
  Names conditions;
  for (const std::string& column : frame.incomplete()) {
    if (std::ranges::count(formula.only_in_response, column) == 0)
      conditions.push_back(fmt::format("not missing({})", name_in_code(column)));
  }
  if (conditions.empty()) return assignments;
  const auto own = std::ranges::find(spec.plates, rows.name, &PlateEntry::name);
  if (own != spec.plates.end() && own->keep)
    conditions.push_back('(' + to_string(*own->keep) + ')');
  assignments.push_back(fmt::format("{}.keep={}", prefix,
                                    toml_string(fmt::to_string(fmt::join(conditions, " and ")))));
  return assignments;
}

std::string as_comment(const Regression& regression) {
  std::string text = fmt::format("# {}; family {}", regression.text->text, regression.family->text);
  std::ranges::replace(text, '\n', ' ');
  return text + '\n';
}

}  // namespace
}  // namespace ppl::spec::formula

namespace ppl::spec {

Expansion expand_formula(const SpecSource& source) {
  using namespace formula;
  const Spec spec = source.read();
  if (!spec.formula) return {source};
  Formula parsed = read_formula(spec.formula->text, [&] { return all_columns(spec); });
  const ChosenFamily chosen = read_family(spec.formula->family);
  if (chosen.family.kind == ResponseKind::Ordinal || chosen.family.kind == ResponseKind::Nominal)
    parsed.factors.push_back(parsed.response.text);
  RegressionWriter writer(spec, parsed, chosen);
  writer.write();

  const Draft& draft = writer.draft();
  Names assignments = row_assignments(spec, parsed, writer.frame());
  for (const PlateEntry& plate : draft.plates)
    assignments.push_back(fmt::format("plates.{}={}", toml_key(plate.name), to_toml(plate)));
  const std::vector<Names> effects =
      spec.effects ? *spec.effects : plotted_effects(parsed, writer.frame());
  assignments.push_back(
      "model=" +
      toml_table({"code = " + toml_string(as_comment(*spec.formula) + draft.code),
                  "show = " + toml_array(draft.shown), "effects = " + toml_arrays(effects)}));
  Changes changes;
  for (const std::string& assignment : assignments)
    changes.overrides.push_back({assignment, "the formula's code"});
  return {source.with(changes), draft.priors};
}

SharedText source_of_table(const std::string& file, const std::string& formula) {
  // A column that is named like the plate of the rows would be taken for their labels.
  const std::vector<Expr> parts =
      formula::parse_r(std::make_shared<SourceText>(SourceText{"--formula", formula, 0}));
  const auto has_row = [](const Expr& part) { return mentions(part, "row"); };
  const char* plate = std::ranges::any_of(parts, has_row) ? "table_row" : "row";
  return std::make_shared<SourceText>(SourceText{
      .name = "formula",
      .text = fmt::format("data.table = {{ file = {}, dims = [\"{}\"], labels = \"none\" }}\n",
                          toml_string(file), plate)});
}

}  // namespace ppl::spec
