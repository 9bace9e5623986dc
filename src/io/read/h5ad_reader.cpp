// AnnData's files, of every generation.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/read/features.hpp"
#include "io/read/frame.hpp"
#include "io/read/frame_table.hpp"
#include "io/read/readers.hpp"
#include "io/read/repack.hpp"

namespace ppl::io {
namespace {

/// Before anndata 0.7, `raw` was a prefix and not a group.
std::string raw_part(const hdf5::Group& file, const std::string& part) {
  return (file.has("raw.X") ? "raw." : "raw/") + part;
}

std::vector<std::string> layers_of(const hdf5::Group& file) {
  std::vector<std::string> layers;
  if (file.has_group("layers")) layers = file.group("layers").members();
  if (file.has(raw_part(file, "X")) && !file.has("layers/raw")) layers.emplace_back("raw");
  return layers;
}

std::string matrix_path(const hdf5::Group& file, const std::string& layer,
                        const std::vector<std::string>& layers) {
  if (layer.empty() && file.has("X")) return "X";
  if (std::ranges::find(layers, layer) != layers.end()) {
    return file.has("layers/" + layer) ? "layers/" + layer : raw_part(file, "X");
  }
  fail_layer(file, layer.empty() ? "matrix X" : fmt::format("layer \"{}\"", layer), layers);
}

/// The features, labelled by `column` or else by their symbols. The index fills in missing labels.
Features read_features(const Frame& var, const std::string& column) {
  Features features{.labels = var.read(var.index())};
  const std::int64_t count = std::ssize(features.labels);
  if (const auto chosen = column.empty() ? var.find_gene_symbols() : std::optional(column)) {
    std::vector<std::string> names = var.read(*chosen, count);
    for (std::int64_t i = 0; i < count; ++i) {
      if (!names[i].empty()) features.labels[i] = std::move(names[i]);
    }
  }
  // Scanpy keeps 10x's types in `feature_types`. The singular name is used for genes' biotypes.
  if (const auto types = var.find_text({"featuretypes"})) features.types = var.read(*types, count);
  return features;
}

struct SparseEncoding {
  Order order;
  hdf5::Extents shape;
};

SparseEncoding encoding_of(const hdf5::Group& matrix) {
  const std::optional<std::string> old_format = matrix.text_attribute("h5sparse_format");
  const std::string encoding =
      old_format ? *old_format + "_matrix" : matrix.text_attribute("encoding-type").value_or("");
  if (encoding != "csr_matrix" && encoding != "csc_matrix") {
    matrix.fail(
        fmt::format("its encoding is \"{}\", but a matrix must be CSR, CSC or dense", encoding));
  }
  return {encoding == "csr_matrix" ? Order::ByRow : Order::ByColumn,
          matrix.integer_attribute(old_format ? "h5sparse_shape" : "shape")};
}

LabelledMatrix read_values(const hdf5::Group& file, const RepackTarget& target,
                           LabelledMatrix::Origin origin) {
  if (file.has_group(origin.dataset)) {
    const hdf5::Group matrix = file.group(origin.dataset);
    const auto [order, shape] = encoding_of(matrix);
    origin.storage = (order == Order::ByRow ? "CSR " : "CSC ") + matrix.dataset("data").type_name();
    return to_matrix(repack_sparse(matrix, shape, order, target), target, std::move(origin));
  }
  const hdf5::Dataset matrix = file.dataset(origin.dataset);
  origin.storage = "dense " + matrix.type_name();
  return to_matrix(repack_dense(matrix, Order::ByRow, target), target, std::move(origin));
}

}  // namespace

bool is_mudata(const hdf5::Group& file) {
  return file.has_group("mod") &&
         (is_h5ad(file) || file.text_attribute("encoding-type") == "MuData");
}

LabelledMatrix read_mudata(const hdf5::Group& file, const ReadOptions& options, Gaps gaps) {
  const Names all = file.group("mod").members();
  ReadOptions rest = options;
  std::string modality = std::exchange(rest.modality, {});
  if (modality.empty() && all.size() == 1) modality = all.front();
  if (std::ranges::count(all, modality) == 0) {
    file.fail(
        fmt::format("it has {}. Set `modality` to one of: {}",
                    modality.empty() ? "several modalities" : "no modality \"" + modality + '"',
                    listed(all, "or")));
  }
  LabelledMatrix matrix = read_h5ad(file.group("mod/" + modality), rest, gaps);
  matrix.origin.format = "MuData";
  matrix.origin.dataset = fmt::format("mod/{}/{}", modality, matrix.origin.dataset);
  return matrix;
}

bool is_h5ad(const hdf5::Group& file) { return file.has("obs") && file.has("var"); }

LabelledMatrix read_h5ad(const hdf5::Group& file, const ReadOptions& options, Gaps gaps) {
  check_options(file.location(), "h5ad", options, {"layer", "feature_type", "labels"});
  LabelledMatrix::Origin origin{.format = "h5ad", .layers = layers_of(file)};
  origin.dataset = matrix_path(file, options.layer, origin.layers);
  const Frame obs(file, "obs");
  // `raw` keeps the genes from before filtering, so it has a `var` of its own.
  const std::string var = origin.dataset == raw_part(file, "X") ? raw_part(file, "var") : "var";
  const Features features = read_features(Frame(file, var), options.labels);
  origin.feature_types = distinct(features.types);
  const RepackTarget target{obs.read_labels(obs.index()),
                            select_features(features, options, file.location()), options, gaps};
  LabelledMatrix matrix = read_values(file, target, std::move(origin));
  matrix.row_table = frame_table(file, "obs", target.rows.size());
  matrix.column_table = frame_table(file, var, target.columns);
  return matrix;
}

}  // namespace ppl::io
