#include "cli/inspect.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

namespace ppl::cli {
namespace {

bool are_counts(const DataInfo& info) { return info.whole_numbers && info.min >= 0; }

std::string last(const io::Labels& labels) { return labels[labels.size() - 1]; }

/// "700: a, b, ..., z".
std::string outline(const io::Labels& labels) {
  if (labels.is_numbered()) return fmt::format("{}, without labels", labels.size());
  std::vector<std::string> shown = labels.slice(0, std::min<std::int64_t>(labels.size(), 2));
  if (labels.size() > 3) shown.emplace_back("...");
  if (labels.size() > 2) shown.push_back(last(labels));
  return fmt::format("{}: {}", labels.size(), fmt::join(shown, ", "));
}

}  // namespace

std::string describe(const io::Matrix& matrix) {
  const DataInfo& info = matrix.data.info();
  const io::Origin& origin = matrix.origin;
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:15}{}\n", name, value);
  };
  const auto add_list = [&](std::string_view name, const std::vector<std::string>& values) {
    add(name, fmt::format("{}", fmt::join(values, ", ")));
  };
  const double elements = static_cast<double>(info.rows) * static_cast<double>(info.columns);
  add("Format", fmt::format("{}, {}", origin.format, origin.storage));
  add("Matrix", origin.dataset);
  add("Rows", outline(matrix.rows));
  add("Columns", outline(matrix.columns));
  add("Non-zeros", fmt::format("{} ({:.3g}%)", info.nonzeros,
                               100 * static_cast<double>(info.nonzeros) / elements));
  add("Values", fmt::format("{}, from {} to {}", are_counts(info) ? "counts" : "not counts",
                            static_cast<float>(info.min), static_cast<float>(info.max)));
  add("Sum", fmt::format("{:.{}g}", info.sum, info.whole_numbers ? 16 : 7));
  add_list("Layers", origin.layers);
  add_list("Genomes", origin.genomes);
  add_list("Feature types", origin.feature_types);
  return text;
}

std::string describe_in_json(const io::Matrix& matrix) {
  using Json = nlohmann::ordered_json;
  const DataInfo& info = matrix.data.info();
  Json json;
  json["format"] = matrix.origin.format;
  json["storage"] = matrix.origin.storage;
  json["matrix"] = matrix.origin.dataset;
  json["rows"] = info.rows;
  json["columns"] = info.columns;
  json["nonzeros"] = info.nonzeros;
  json["sum"] = info.sum;
  json["min"] = info.min;
  json["max"] = info.max;
  json["counts"] = are_counts(info);
  json["first_row"] = matrix.rows[0];
  json["last_row"] = last(matrix.rows);
  json["first_column"] = matrix.columns[0];
  json["last_column"] = last(matrix.columns);
  json["layers"] = matrix.origin.layers;
  json["genomes"] = matrix.origin.genomes;
  json["feature_types"] = matrix.origin.feature_types;
  // HDF5 does not check that a label is UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ppl::cli
