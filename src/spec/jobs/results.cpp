#include "spec/jobs/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "io/atomic_file.hpp"
#include "ppl/eval.hpp"
#include "ppl/version.hpp"

namespace ppl::spec {
namespace {

constexpr std::int64_t largest_summarised = 100'000;
constexpr std::int64_t elements_per_part = std::int64_t{1} << 15;

/// 1,000, or down to 100 for a large variable.
int draws_for(const SiteInfo& site) {
  return static_cast<int>(
      std::clamp<std::int64_t>(20'000'000 / element_count(site.shape), 100, 1000));
}

/// Calls `use(start, mean, sd)` for runs of rows that are small enough to copy.
template <class Use>
void for_each_part(const Estimates& estimates, const Estimates::Entry& entry, const Use& use) {
  const Posterior& posterior = estimates.posterior;
  const SiteInfo& site = entry.site;
  std::vector<std::int64_t> start(site.shape.size());
  if (entry.draws) {
    use(start, entry.moments.mean, entry.moments.sd);
    return;
  }
  if (start.empty()) {
    use(start, posterior.mean(site.name), entry.has_sd ? posterior.sd(site.name) : Tensor());
    return;
  }
  const std::int64_t rows = site.shape.front().size;
  const std::int64_t step =
      std::max<std::int64_t>(elements_per_part / (element_count(site.shape) / rows), 1);
  for (; start.front() < rows; start.front() += step) {
    const RowRange part{start.front(), std::min(start.front() + step, rows)};
    use(start, posterior.mean(site.name, part),
        entry.has_sd ? posterior.sd(site.name, part) : Tensor());
  }
}

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// "A[3,CD4]", for an element numbered in row-major order.
std::string element_name(const std::string& site, const std::vector<Names>& labels,
                         std::size_t element) {
  if (labels.empty()) return site;
  std::string index;
  for (std::size_t axis = labels.size(); axis-- > 0; element /= labels[axis].size()) {
    index.insert(0, (axis == 0 ? "[" : ",") + labels[axis][element % labels[axis].size()]);
  }
  return site + index + ']';
}

void summarise(std::ostream& out, const Estimates& estimates, const Estimates::Entry& entry) {
  // The fewest digits that give the stored value back.
  const auto number = [&](double value) {
    return estimates.precision == DType::Float64 ? fmt::format("{}", value)
                                                 : fmt::format("{}", static_cast<float>(value));
  };
  std::vector<Names> labels;
  labels.reserve(entry.dimensions.size());
  for (const io::Dimension& axis : entry.dimensions) {
    labels.push_back(axis.labels.slice(0, axis.labels.size()));
  }

  const std::vector<double> levels{0.05, 0.5, 0.95};
  std::vector<double> quantiles;
  if (entry.has_sd) {
    quantiles = to_vector(entry.draws ? entry.draws->quantiles(entry.site.name, levels)
                                      : estimates.posterior.quantiles(entry.site.name, levels));
  }
  const std::size_t size = quantiles.size() / levels.size();

  std::size_t element = 0;
  for_each_part(estimates, entry, [&](const auto&, const Tensor& mean, const Tensor& sd) {
    const std::vector<double> means = to_vector(mean);
    const std::vector<double> sds = entry.has_sd ? to_vector(sd) : std::vector<double>();
    for (std::size_t i = 0; i < means.size(); ++i, ++element) {
      out << csv_field(element_name(entry.site.name, labels, element)) << ',' << number(means[i]);
      if (!entry.has_sd) {
        out << ",,,,\n";
        continue;
      }
      out << fmt::format(",{},{},{},{}\n", number(sds[i]), number(quantiles[element]),
                         number(quantiles[size + element]), number(quantiles[2 * size + element]));
    }
  });
}

void check_storable(const std::string& name, const Place& place) {
  if (name.empty() || name == "." || name == "_labels" || name.find('/') != std::string::npos) {
    fail(place,
         fmt::format("results cannot be stored under the name \"{}\"; choose another", name));
  }
}

}  // namespace

Estimates::Estimates(SVI& svi, const Inputs& inputs, const FitSettings& settings)
    : posterior(svi.posterior()), precision(settings.precision) {
  for (const SiteInfo& site : svi.sites()) {
    if (site.kind == Site::Kind::Observed || site.kind == Site::Kind::Factor) continue;
    entries.push_back({.site = site,
                       .dimensions = dimensions_of(site, inputs),
                       .has_sd = site.kind != Site::Kind::Param && settings.guide != "map"});
    if (posterior.is_exact(site.name)) continue;
    Entry& entry = entries.back();
    entry.draws = svi.predictive({.draws = draws_for(site)});
    entry.moments = entry.draws->moments(site.name);
  }
}

void write_summary(const std::filesystem::path& file, const Estimates& estimates) {
  io::write_file(file, [&](std::ostream& out) {
    out << "name,mean,sd,q5,q50,q95\n";
    for (const Estimates::Entry& entry : estimates.entries) {
      if (element_count(entry.site.shape) <= largest_summarised) summarise(out, estimates, entry);
    }
  });
}

void write_moments(const std::filesystem::path& file, const Estimates& estimates) {
  io::ArrayWriter writer(file);
  writer.annotate("ppl_version", std::string(version));
  for (const Estimates::Entry& entry : estimates.entries) {
    const std::string means = entry.site.name + "/mean";
    const std::string sds = entry.site.name + "/sd";
    writer.declare(means, entry.dimensions, estimates.precision);
    if (entry.has_sd) writer.declare(sds, entry.dimensions, estimates.precision);
    for_each_part(estimates, entry, [&](const auto& start, const Tensor& mean, const Tensor& sd) {
      write_block(writer, means, start, mean);
      if (entry.has_sd) write_block(writer, sds, start, sd);
    });
  }
  writer.commit();
}

std::vector<io::Dimension> dimensions_of(const SiteInfo& site, const Inputs& inputs) {
  std::vector<io::Dimension> dimensions;
  dimensions.reserve(site.plates.size());
  for (const std::string& name : site.plates)
    dimensions.push_back({name, inputs.plate(name).labels});
  return dimensions;
}

void write_block(io::ArrayWriter& file, const std::string& array,
                 const std::vector<std::int64_t>& start, const Tensor& values) {
  std::vector<std::int64_t> shape;
  for (const Axis& axis : values.shape()) shape.push_back(axis.size);
  file.write(array, start, shape, to_vector(values));
}

void check_storable_names(const Spec& spec, const Inputs& inputs) {
  for (const Statement& statement : spec.statements) {
    const Expr& subject = statement.subject;
    if (statement.kind == Statement::Kind::Define || statement.kind == Statement::Kind::Target ||
        subject.kind != Expr::Kind::Name || inputs.find_variable(subject.text) != nullptr) {
      continue;
    }
    check_storable(subject.text, subject.place);
    for (const Expr& plate : statement.plates) check_storable(plate.text, plate.place);
  }
}

}  // namespace ppl::spec
