#include "results/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <ranges>

#include "io/text/csv.hpp"
#include "io/write/atomic_file.hpp"
#include "ppl/error.hpp"
#include "ppl/eval.hpp"
#include "ppl/version.hpp"
#include "results/sample_stats.hpp"
#include "results/scored_elements.hpp"
#include "results/sizes.hpp"

namespace ppl {
namespace {

constexpr int first_few = 3;

void write_line(std::ostream& out, const SummaryLine& line, const Estimate& estimate) {
  // The fewest digits that give the stored value back.
  const auto field = [&](double value) {
    return estimate.precision() == DType::Float64 ? fmt::format(",{}", value)
                                                  : fmt::format(",{}", static_cast<float>(value));
  };
  out << io::csv_field(line.name) << field(line.row.mean);
  out << (line.has_spread ? field(line.row.sd) : ",");
  for (const double quantile : line.row.quantiles) out << (line.has_spread ? field(quantile) : ",");
  if (estimate.has_chains()) {
    for (const double figure : line.row.convergence)
      out << (std::isnan(figure) ? "," : field(figure));
  }
  out << '\n';
}

void offer(const SummaryLine& line, Excerpts::Variable& variable) {
  constexpr std::int64_t largest_shown_whole = 30;
  constexpr std::size_t shown_of_larger = 10;
  const auto distance_from_zero = [](const SummaryLine& each) {
    const double sureness = std::abs(each.row.mean) - (each.has_spread ? 2 * each.row.sd : 0);
    return std::isnan(sureness) ? -HUGE_VAL : sureness;
  };
  std::vector<SummaryLine>& lines = variable.lines;
  if (variable.size <= largest_shown_whole) {
    lines.push_back(line);
    return;
  }
  const auto place =
      std::ranges::upper_bound(lines, distance_from_zero(line), std::greater(), distance_from_zero);
  if (static_cast<std::size_t>(place - lines.begin()) < shown_of_larger) lines.insert(place, line);
  lines.resize(std::min(lines.size(), shown_of_larger));
}

Outputs checked_outputs(const Posterior& posterior, const LabelledModel& model,
                        std::optional<int> draws) {
  if (draws && *draws < 1) throw Error(fmt::format("draws is {}, but must be at least 1", *draws));
  check_labels(posterior.sites(), model);
  return fitted_outputs(posterior.sites(), model);
}

}  // namespace

std::string element_name(const std::string& variable, const Names& labels) {
  return labels.empty() ? variable : fmt::format("{}[{}]", variable, fmt::join(labels, ","));
}

Names summary_columns(bool has_chains) {
  Names columns(Estimate::columns.begin(), Estimate::columns.end());
  if (has_chains)
    columns.insert(columns.end(), Estimate::chain_columns.begin(), Estimate::chain_columns.end());
  return columns;
}

std::string unconstrained_name(const std::string& site, std::int64_t element,
                               const Outputs& outputs) {
  const auto output =
      std::ranges::find_if(outputs, [&](const Output& each) { return each.site.name == site; });
  if (output == outputs.end() || output->site.event_rank > 0) return site;
  Names labels;
  for (const Dimension& dimension : std::views::reverse(output->dimensions)) {
    labels.insert(labels.begin(), dimension.labels[element % dimension.labels.size()]);
    element /= dimension.labels.size();
  }
  return element_name(output->name, labels);
}

Excerpts write_summary(const std::filesystem::path& file, const Estimates& estimates) {
  Excerpts excerpts;
  const bool has_chains = std::ranges::any_of(estimates, &Estimate::has_chains);
  io::write_file(file, [&](std::ostream& out) {
    out << fmt::format("name,{}\n", fmt::join(summary_columns(has_chains), ","));
    for (const Estimate& estimate : estimates) {
      Excerpts::Variable& variable =
          excerpts.variables.emplace_back(Excerpts::Variable{estimate.name(), estimate.size()});
      if (estimate.size() > largest_summarised) continue;
      int written = 0;
      estimate.for_each_row([&](const Estimate::Row& row) {
        const SummaryLine line{element_name(estimate.name(), row.labels), estimate.has_spread(),
                               row};
        write_line(out, line, estimate);
        if (written++ < first_few) excerpts.first_lines.push_back(line);
        offer(line, variable);
      });
    }
  });
  return excerpts;
}

void write_moments(const std::filesystem::path& file, const Estimates& estimates) {
  io::ArrayWriter writer(file);
  writer.annotate("ppl_version", std::string(version));
  for (const Estimate& estimate : estimates) {
    const std::string means = estimate.name() + "/mean";
    const std::string sds = estimate.name() + "/sd";
    writer.declare(means, estimate.dimensions(), estimate.precision());
    if (estimate.has_spread()) writer.declare(sds, estimate.dimensions(), estimate.precision());
    estimate.for_each_part([&](const auto& start, const Moments& part) {
      write_block(writer, means, start, part.mean);
      if (estimate.has_spread()) write_block(writer, sds, start, part.sd);
    });
  }
  writer.commit();
}

int chains_of(const Posterior& posterior) {
  return posterior.chains().value_or(Posterior::Chains{1}).count;
}

int draws_to_write(const Posterior& posterior, const Outputs& outputs, std::optional<int> asked) {
  if (asked) return *asked;
  constexpr int usual = 1000;
  const auto [chains, kept] = posterior.chains().value_or(Posterior::Chains{1, usual});
  std::int64_t elements = 0;
  for (const Output& output : outputs) elements += chains * element_count(output.site.shape);
  return static_cast<int>(
      std::clamp<std::int64_t>(20'000'000 / std::max<std::int64_t>(elements, 1), 1, kept));
}

int posterior_draws(const Posterior& posterior, const Outputs& outputs, std::optional<int> asked) {
  if (posterior.guide_kind() == GuideKind::Map) return 1;
  const int draws = draws_to_write(posterior, outputs, asked);
  return posterior.chains() ? std::min(draws, posterior.chains()->draws) : draws;
}

std::vector<io::DrawsWriter::Variable> variables_of(const Posterior& posterior,
                                                    const DrawsGroup& group) {
  std::vector<io::DrawsWriter::Variable> variables;
  for (const Output& output : group.outputs) {
    const bool are_values = group.of == DrawsGroup::Of::Values;
    variables.push_back(
        {output.name,
         are_values ? output.dimensions : ScoredElements(posterior, output).dimensions(),
         are_values && output.classes ? DType::Int32 : posterior.precision()});
  }
  return variables;
}

void write_draws(io::DrawsWriter& file, const Posterior& posterior, const DrawsGroup& group) {
  const int chains = chains_of(posterior);
  file.begin_group(group.name, {chains, group.draws}, variables_of(posterior, group));
  file.annotate("inference_library", "ppl");
  file.annotate("inference_library_version", std::string(version));
  file.annotate("inference_method", posterior.chains() ? "nuts" : "variational");
  if (!posterior.chains()) file.annotate("guide", std::string(to_string(posterior.guide_kind())));

  const Predictive predictive = posterior.predictive({.draws = std::max(chains * group.draws, 1)});
  for (const Output& output : group.outputs) {
    const auto write = [&](const Draw& draw) {
      file.write(output.name, draw.number, draw.start, sizes_of(draw.values.shape()),
                 to_vector(draw.values));
    };
    if (group.of == DrawsGroup::Of::Values) {
      predictive.for_each_draw(output.site.name, write);
      continue;
    }
    const ScoredElements scored(posterior, output);
    predictive.for_each_log_likelihood(output.site.name, [&](const Draw& draw) {
      if (!scored.has_gaps()) return write(draw);
      scored.for_each_run(draw, [&](std::int64_t first, std::span<const double> values) {
        file.write(output.name, draw.number, {first}, {std::ssize(values)}, values);
      });
    });
  }
}

void write_block(io::ArrayWriter& file, const std::string& array,
                 const std::vector<std::int64_t>& start, const Tensor& values) {
  file.write(array, start, sizes_of(values.shape()), to_vector(values));
}

void write_summary(const std::filesystem::path& file, const Posterior& posterior,
                   const LabelledModel& model, std::optional<int> draws) {
  write_summary(file, estimate(posterior, checked_outputs(posterior, model, draws), draws));
}

void write_moments(const std::filesystem::path& file, const Posterior& posterior,
                   const LabelledModel& model, std::optional<int> draws) {
  write_moments(file, estimate(posterior, checked_outputs(posterior, model, draws), draws));
}

void write_draws(const std::filesystem::path& file, const Posterior& posterior,
                 const LabelledModel& model, std::optional<int> draws) {
  const Outputs outputs = checked_outputs(posterior, model, draws);
  io::DrawsWriter writer(file);
  const int written = posterior_draws(posterior, outputs, draws);
  write_draws(writer, posterior, {"posterior", outputs, written});
  write_sample_stats(writer, posterior, written);
  writer.commit();
}

}  // namespace ppl
