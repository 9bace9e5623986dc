#include "spec/jobs/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "io/csv.hpp"
#include "spec/context.hpp"
#include "spec/data/selection.hpp"
#include "spec/jobs/frozen.hpp"
#include "spec/jobs/results.hpp"
#include "spec/parser.hpp"

namespace ppl::spec {
namespace {

/// No name of a model holds a backtick.
constexpr const char* expression_name = "`expression`";

void add_names(const Expr& expr, std::set<std::string>& names) {
  if (expr.kind == Expr::Kind::Name) names.insert(expr.text);
  for (const Expr& operand : expr.operands) add_names(operand, names);
}

/// The latents and params, which the guide expects, and what they and the `reported` are made from.
/// Observations matter only to a latent that is summed out.
Statements needed(const Context& context, std::set<std::string> reported,
                  const NamedTensors& parameters) {
  std::set<std::string> names;
  Statements kept;
  for (auto each = context.statements.rbegin(); each != context.statements.rend(); ++each) {
    const std::string& name = each->subject.text;
    if (context.observes(*each) || each->kind == Statement::Kind::Target) continue;
    if (reported.contains(name)) {
      if (each->kind == Statement::Kind::Draw && !parameters.contains(name + ".loc")) {
        return context.statements;
      }
      add_names(each->value, reported);
    } else if (each->kind == Statement::Kind::Define && !names.contains(name)) {
      continue;
    }
    add_names(each->value, names);
    kept.insert(kept.begin(), *each);
  }
  return kept;
}

bool has_unknown_name(const Expr& expr, const Context& context) {
  std::set<std::string> names;
  add_names(expr, names);
  const Inputs& inputs = context.inputs;
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !context.declaration(name) && !inputs.find_variable(name) && !inputs.find_plate(name) &&
           !inputs.columns.contains(name);
  });
}

/// An expression that works along a plate needs all its rows at once.
void unbatch(const Expr& expr, Inputs& inputs) {
  for (PlateInfo& plate : inputs.plates) {
    const bool picks_label = expr.kind == Expr::Kind::Text && plate.labels.find(expr.text);
    if (picks_label || (expr.kind == Expr::Kind::Name && expr.text == plate.name)) plate.batch = 0;
  }
  for (const Expr& operand : expr.operands) unbatch(operand, inputs);
}

class TablePrinter {
 public:
  /// `widths` are those of the labels under `headings`.
  TablePrinter(std::ostream& out, bool csv, DType precision, Names headings,
               std::vector<std::size_t> widths)
      : out_(&out), csv_(csv), precision_(precision), widths_(std::move(widths)) {
    for (std::size_t i = 0; i < widths_.size(); ++i)
      widths_[i] = std::max(widths_[i], headings[i].size());
    print(headings, {"mean", "sd", "q5", "q50", "q95"});
  }

  void print(const Names& labels, const Estimate::Row& row, bool has_spread) const {
    Names numbers{number(row.mean), has_spread ? number(row.sd) : ""};
    for (const double quantile : row.quantiles)
      numbers.push_back(has_spread ? number(quantile) : "");
    print(labels, numbers);
  }

 private:
  std::string number(double value) const {
    if (!csv_) return fmt::format("{:.5g}", value);
    return precision_ == DType::Float64 ? fmt::format("{}", value)
                                        : fmt::format("{}", static_cast<float>(value));
  }

  void print(const Names& labels, const Names& numbers) const {
    Names fields;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      fields.push_back(csv_ ? io::csv_field(labels[i])
                            : fmt::format("{:{}}", labels[i], widths_[i]));
    }
    for (const std::string& text : numbers)
      fields.push_back(csv_ ? text : fmt::format("{:>11}", text));
    std::string line = fmt::to_string(fmt::join(fields, csv_ ? "," : " "));
    line.erase(line.find_last_not_of(' ') + 1);
    *out_ << line << '\n';
  }

  std::ostream* out_;
  bool csv_;
  DType precision_;
  std::vector<std::size_t> widths_;
};

std::vector<std::size_t> label_widths(const Estimate& estimate) {
  std::vector<std::size_t> widths;
  for (const io::Dimension& dimension : estimate.dimensions()) {
    widths.push_back(std::ranges::max(all_of(dimension.labels), {}, &std::string::size).size());
  }
  return widths;
}

void print_one(std::ostream& out, const Estimate& estimate, bool csv) {
  Names plates;
  for (const io::Dimension& dimension : estimate.dimensions()) plates.push_back(dimension.name);
  const TablePrinter table(out, csv, estimate.precision(), plates, label_widths(estimate));
  estimate.for_each_row(
      [&](const Estimate::Row& row) { table.print(row.labels, row, estimate.has_spread()); });
}

void print_all(std::ostream& out, const Estimates& estimates, const Spec& spec, bool csv) {
  std::size_t width = 0;
  for (const Estimate& estimate : estimates) {
    Names blanks;
    for (const std::size_t length : label_widths(estimate)) blanks.emplace_back(length, ' ');
    width = std::max(width, element_name(estimate.name(), blanks).size());
  }
  const TablePrinter table(out, csv, spec.fit.precision, {"name"}, {width});
  for (const Estimate& estimate : estimates) {
    estimate.for_each_row([&](const Estimate::Row& row) {
      table.print({element_name(estimate.name(), row.labels)}, row, estimate.has_spread());
    });
  }
}

/// Leaves `spec` reporting the expression alone, and returns the name of its site.
std::string ask_for(const Expr& expr, Spec& spec, const Inputs& inputs) {
  std::erase_if(spec.statements,
                [](const Statement& each) { return each.kind == Statement::Kind::Report; });
  const Context context{spec.statements, inputs};
  const Statement* named = expr.kind == Expr::Kind::Name ? context.declaration(expr.text) : nullptr;
  if (named != nullptr && named->kind != Statement::Kind::Define) return expr.text;
  const Expr name{.kind = Expr::Kind::Name, .place = expr.place, .text = expression_name};
  spec.statements.push_back({.kind = Statement::Kind::Define, .subject = name, .value = expr});
  spec.statements.push_back({.kind = Statement::Kind::Report, .subject = name});
  return expression_name;
}

}  // namespace

void print_summary(std::ostream& out, const std::filesystem::path& folder,
                   const SummaryRequest& request) {
  const Checkpoint checkpoint(folder);
  Spec spec = checkpoint.spec(request.overrides);
  Inputs inputs = checkpoint.inputs();
  const NamedTensors parameters = checkpoint.parameters();

  std::set<std::string> wanted;
  bool is_misspelt = false;
  if (request.expression.empty()) {
    for (const Statement& statement : spec.statements) {
      if (statement.kind != Statement::Kind::Define) wanted.insert(statement.subject.text);
    }
  } else {
    const Expr expr = parse_expression(std::make_shared<SourceText>(
        SourceText{.name = "the expression", .text = request.expression, .first_line = 0}));
    unbatch(expr, inputs);
    is_misspelt = has_unknown_name(expr, {spec.statements, inputs});
    wanted = {ask_for(expr, spec, inputs)};
  }
  // The message for an unknown name suggests one of those that the model has.
  if (!is_misspelt) spec.statements = needed({spec.statements, inputs}, wanted, parameters);

  SVI svi = frozen_fit(spec, inputs, parameters);
  Outputs outputs = fitted_outputs(svi, spec, inputs);
  std::erase_if(outputs, [&](const Output& output) { return !wanted.contains(output.name); });
  Estimates estimates = estimate(svi, outputs, spec.fit);
  if (request.expression.empty()) {
    std::erase_if(estimates, [](const Estimate& each) { return each.size() > largest_summarised; });
    print_all(out, estimates, spec, request.csv);
  } else {
    print_one(out, estimates.front(), request.csv);
  }
}

}  // namespace ppl::spec
