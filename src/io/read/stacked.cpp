#include "io/read/stacked.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "data/for_each_row.hpp"
#include "data/gene_ids.hpp"
#include "data/names.hpp"
#include "data/stacked_table.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

namespace fs = std::filesystem;

/// What tells the files apart: their paths, less the folders and the ending that all share.
Names names_of(const Paths& files) {
  std::vector<Names> parts;
  for (const fs::path& file : files) {
    const fs::path whole = (fs::absolute(file) / "").lexically_normal().parent_path();
    parts.emplace_back(whole.begin(), whole.end());
  }
  const auto all_share = [&](const auto& part_of) {
    return std::ranges::all_of(parts, [&](const Names& own) {
      return own.size() > 1 && part_of(own) == part_of(parts.front());
    });
  };
  while (all_share([](const Names& own) { return own.front(); })) {
    for (Names& own : parts) own.erase(own.begin());
  }
  while (all_share([](const Names& own) { return own.back(); })) {
    for (Names& own : parts) own.pop_back();
  }
  Names names;
  for (const Names& own : parts) {
    fs::path name;
    for (const std::string& part : own) name /= part;
    if (name.extension() == ".gz") name.replace_extension();
    const std::set<fs::path> endings{".h5ad", ".h5mu", ".zarr", ".h5",  ".hdf5",
                                     ".loom", ".csv",  ".tsv",  ".txt", ".mtx"};
    if (endings.contains(name.extension())) name.replace_extension();
    if (std::ranges::count(names, name.string()) > 0)
      throw Error(fmt::format(R"(two of the files would both be called "{}"; list each once)",
                              name.string()));
    names.push_back(name.string());
  }
  return names;
}

/// The columns of the stacked matrix, in the order of their first appearance.
Labels columns_of(const std::vector<LabelledMatrix>& outlines, Lacking lacking) {
  Names all;
  std::set<std::string> repeats;
  std::map<std::string, std::size_t> files_with;
  for (const LabelledMatrix& each : outlines) {
    const LabelledMatrix& first = outlines.front();
    if ((each.columns.is_numbered() || first.columns.is_numbered()) &&
        (each.columns.is_numbered() != first.columns.is_numbered() ||
         each.columns.size() != first.columns.size())) {
      throw Error(fmt::format(
          "the columns of {} and {} cannot be matched: without names, both must lack them and "
          "have as many",
          first.origin.file.string(), each.origin.file.string()));
    }
    for (const std::string& label : each.columns.slice(0, each.columns.size())) {
      if (files_with[label]++ == 0) all.push_back(label);
    }
    repeats.merge(LabelsBuilder::repeats_of(each.columns));
  }
  const auto is_lacking = [&](const std::string& label) {
    return files_with.at(label) < outlines.size();
  };
  const auto first = std::ranges::find_if(all, is_lacking);
  if (first == all.end()) return outlines.front().columns;
  if (lacking == Lacking::LeaveGaps) return with_repeats(all, repeats);
  const auto lacks = [&](const LabelledMatrix& each) { return !each.columns.find(*first); };
  const std::string cause =
      fmt::format(R"({} of the {} columns are not in every file; {} lacks "{}")",
                  std::ranges::count_if(all, is_lacking), all.size(),
                  std::ranges::find_if(outlines, lacks)->origin.file.string(), *first);
  std::erase_if(all, is_lacking);
  if (lacking == Lacking::Refuse || all.empty()) {
    throw Error(
        cause +
        (all.empty() ? "" : R"(. Give their plate join = "inner", which drops them, or "outer")"));
  }
  warn(cause + ". They are left out");
  return with_repeats(all, repeats);
}

/// Collects the rows of one file after another under the same columns.
class Stacker {
 public:
  Stacker(const ReadOptions& options, const Labels& columns, Layout layout)
      : values_(options.name, columns.size(), layout, options.memory_limit),
        gaps_("gaps in " + options.name, columns.size(), Layout::Sparse, options.memory_limit) {
    for (const std::string& label : columns.slice(0, columns.size()))
      places_.emplace(label, static_cast<std::int32_t>(places_.size()));
  }

  void add(const LabelledMatrix& part, const Labels& its_columns) {
    std::vector<std::int32_t> places;
    std::set<std::int32_t> absent;
    for (const auto& [label, place] : places_) absent.insert(place);
    for (const std::string& label : its_columns.slice(0, its_columns.size())) {
      places.push_back(places_.contains(label) ? places_.at(label) : -1);
      absent.erase(places.back());
    }
    copy(part.data, places, {}, values_);
    if (part.gaps) return copy(*part.gaps, places, absent, gaps_);
    const std::vector<std::int32_t> columns(absent.begin(), absent.end());
    const std::vector<float> ones(columns.size(), 1);
    for (std::int64_t row = 0; row < part.data.rows(); ++row) gaps_.add_row(columns, ones);
  }

  Data values() { return std::move(values_).finish(); }
  std::optional<Data> gaps() {
    const Data all = std::move(gaps_).finish();
    return all.info().nonzeros > 0 ? std::optional(all) : std::nullopt;
  }

 private:
  /// Copies the rows of `from` with each column moved to its place, and a 1 in the columns `ones`.
  static void copy(const Data& from, const std::vector<std::int32_t>& places,
                   const std::set<std::int32_t>& ones, DataBuilder& to) {
    std::vector<std::int32_t> columns;
    std::vector<float> values;
    for_each_row(from, [&](std::int64_t, auto old_columns, auto old_values) {
      columns.assign(ones.begin(), ones.end());
      values.assign(ones.size(), 1);
      for (std::size_t i = 0; i < old_values.size(); ++i) {
        if (places[old_columns[i]] < 0) continue;
        columns.push_back(places[old_columns[i]]);
        values.push_back(old_values[i]);
      }
      to.add_row(columns, values);
    });
  }

  std::map<std::string, std::int32_t> places_;
  DataBuilder values_;
  DataBuilder gaps_;
};

Labels rows_of(const std::vector<LabelledMatrix>& outlines, const Names& names) {
  constexpr std::int64_t most = 4096;
  LabelsBuilder labels;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Labels& own = outlines[i].rows;
    for (std::int64_t first = 0; first < own.size(); first += most) {
      for (const std::string& label : own.slice(first, std::min(first + most, own.size())))
        labels.add(names[i] + ':' + label);
    }
  }
  return std::move(labels).finish();
}

}  // namespace

bool is_pattern(const fs::path& path) {
  std::error_code unreadable;
  return path.string().find_first_of("*?[") != std::string::npos && !fs::exists(path, unreadable);
}

Paths expanded(const Paths& paths) {
  Paths files;
  for (const fs::path& path : paths) {
    if (!is_pattern(path)) {
      files.push_back(path);
      continue;
    }
    glob_t found{};
    glob(path.c_str(), GLOB_NOSORT, nullptr, &found);
    const std::set<fs::path> in_order(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    if (in_order.empty()) throw Error(fmt::format("no file matches {}", path.string()));
    files.insert(files.end(), in_order.begin(), in_order.end());
  }
  return files;
}

LabelledMatrix read_stacked(const Paths& files, const ReadOptions& options, Lacking lacking) {
  const Names names = names_of(files);
  std::vector<LabelledMatrix> outlines;
  std::vector<StackedPart> parts;
  Layout layout = Layout::Dense;
  GeneLabels genes;
  for (const fs::path& file : files) {
    ReadOptions one_row = options;
    one_row.rows = {0, 1};
    LabelledMatrix& outline = outlines.emplace_back(read_file(file, one_row, Gaps::Keep));
    outline.columns = genes.matched(outline.columns, outline.column_table.get(), file.string());
    if (outline.data.info().layout == Layout::Sparse) layout = Layout::Sparse;
    outline.data = outlines.front().data;  // Each would hold a scratch file open.
    parts.push_back({names[parts.size()], outline.rows.size(), outline.row_table});
  }

  const Labels columns = columns_of(outlines, lacking);
  Stacker stacker(options, columns, layout);
  std::int64_t first = 0;
  for (const LabelledMatrix& outline : outlines) {
    ReadOptions own = options;
    if (own.rows)
      own.rows = {std::max<std::int64_t>(own.rows->begin - first, 0), own.rows->end - first};
    if (!own.rows || (own.rows->end > 0 && own.rows->begin < outline.rows.size()))
      stacker.add(read_file(outline.origin.file, own, Gaps::Keep), outline.columns);
    first += outline.rows.size();
  }
  const LabelledMatrix& leader = outlines.front();
  return {stacker.values(),
          rows_of(outlines, names),
          columns,
          leader.origin,
          stacker.gaps(),
          stacked_table(std::move(parts)),
          columns == leader.columns ? leader.column_table
                                    : genes.ids_of(columns, leader.origin.file.string())};
}

}  // namespace ppl::io
