// Finds the matrix and its labels in HDF5 files other than h5ad: 10x's, loom's and plain ones.
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/features.hpp"
#include "io/frame.hpp"
#include "io/readers.hpp"
#include "io/repack.hpp"

namespace ppl::io {
namespace {

/// The version attribute cannot tell, since Cell Ranger 3 sets it to 2.
bool is_10x_v3(const hdf5::Group& file) { return file.has("matrix/features"); }

/// Version 2 has a matrix for each, in a group of that name.
std::vector<std::string> genome_groups(const hdf5::Group& file) {
  std::vector<std::string> names = file.members();
  std::erase_if(names, [&](const std::string& name) {
    return !file.has(name + "/barcodes") || !file.has(name + "/gene_names");
  });
  return names;
}

std::string choose_genome(const hdf5::Group& file, const std::vector<std::string>& genomes,
                          const std::string& asked) {
  if (asked.empty() && genomes.size() == 1) return genomes.front();
  if (std::ranges::count(genomes, asked) > 0) return asked;
  const std::string cause = asked.empty() ? "several genomes" : "no genome \"" + asked + '"';
  file.fail(fmt::format("it has {}. Set `genome` to one of: {}", cause, fmt::join(genomes, ", ")));
}

Features read_v3_features(const Frame& frame, bool by_id) {
  Features features{.labels = frame.read(by_id ? "id" : "name")};
  const std::int64_t count = std::ssize(features.labels);
  if (frame.has("feature_type")) features.types = frame.read("feature_type", count);
  if (frame.has("genome")) features.genomes = frame.read("genome", count);
  return features;
}

hdf5::Extents shape_of_matrix(const hdf5::Dataset& matrix) {
  hdf5::Extents shape = matrix.shape();
  if (shape.size() != 2) {
    matrix.fail(
        fmt::format("a matrix has two axes, but its shape is [{}]", fmt::join(shape, ", ")));
  }
  return shape;
}

std::optional<std::string> loom_gene_names(const Frame& genes, const std::string& asked) {
  if (!asked.empty()) return asked;
  if (auto usual = genes.find_text({"gene"})) return usual;
  if (auto symbols = genes.find_gene_symbols()) return symbols;
  return genes.find_text({"varnames", "accession"});
}

/// The dataset at `asked`, or the file's only array. A matrix among other arrays might be any part
/// of a format that we do not know, so it is not taken unasked.
std::string choose_dataset(const hdf5::Group& file, const std::string& asked) {
  if (!asked.empty() && file.has(asked) && !file.has_group(asked)) return asked;
  int arrays = 0;
  std::vector<std::string> matrices;
  for (const std::string& path : file.all_datasets()) {
    const hdf5::Dataset dataset = file.dataset(path);
    if (!dataset.holds_numbers() || dataset.shape().empty()) continue;
    ++arrays;
    if (dataset.shape().size() == 2) matrices.push_back(path);
  }
  if (asked.empty() && arrays == 1 && matrices.size() == 1) return matrices.front();
  const std::string cause = asked.empty() ? "it is not h5ad, 10x or loom"
                                          : fmt::format("it has no dataset \"{}\"", asked);
  if (matrices.empty()) {
    file.fail(fmt::format("{}, and there is no array of numbers with two axes in [{}]", cause,
                          fmt::join(file.members(), ", ")));
  }
  file.fail(fmt::format("{}. Set `path` to one of: {}", cause, fmt::join(matrices, ", ")));
}

}  // namespace

bool is_10x(const hdf5::Group& file) { return is_10x_v3(file) || !genome_groups(file).empty(); }

Matrix read_10x(const hdf5::Group& file, const ReadOptions& options) {
  check_options(file.location(), "10x HDF5", options, {"genome", "feature_type", "labels"});
  const bool by_id = labelled_by_id(options, file.location());
  Origin origin;
  Features features;
  if (is_10x_v3(file)) {
    features = read_v3_features(Frame(file, "matrix/features"), by_id);
    origin = {.format = "10x HDF5 v3",
              .dataset = "matrix",
              .genomes = distinct(features.genomes),
              .feature_types = distinct(features.types)};
  } else {
    origin = {.format = "10x HDF5 v2", .genomes = genome_groups(file)};
    origin.dataset = choose_genome(file, origin.genomes, options.genome);
    features.labels = Frame(file, origin.dataset).read(by_id ? "genes" : "gene_names");
    features.genomes.assign(features.labels.size(), origin.dataset);
  }
  const RepackTarget target{Frame(file, origin.dataset).read_labels("barcodes"),
                            select_features(features, options, file.location()), options};

  // Genes by cells in CSC are cells by genes in CSR.
  const hdf5::Group matrix = file.group(origin.dataset);
  hdf5::Extents shape(2);
  matrix.dataset("shape").read({{0}, {2}}, shape);
  std::ranges::reverse(shape);
  origin.storage = "CSC " + matrix.dataset("data").type_name();
  return {repack_sparse(matrix, shape, Order::ByRow, target), target.rows, target.columns.labels,
          std::move(origin)};
}

bool is_loom(const hdf5::Group& file) {
  return file.has("matrix") && file.has_group("row_attrs") && file.has_group("col_attrs");
}

Matrix read_loom(const hdf5::Group& file, const ReadOptions& options) {
  check_options(file.location(), "loom", options, {"layer", "feature_type", "labels"});
  Origin origin{.format = "loom", .dataset = "matrix"};
  if (file.has_group("layers")) origin.layers = file.group("layers").members();
  if (!options.layer.empty()) {
    if (std::ranges::count(origin.layers, options.layer) == 0) {
      fail_layer(file, fmt::format("layer \"{}\"", options.layer), origin.layers);
    }
    origin.dataset = "layers/" + options.layer;
  }
  const hdf5::Dataset matrix = file.dataset(origin.dataset);
  const hdf5::Extents shape = shape_of_matrix(matrix);
  origin.storage = "dense " + matrix.type_name();

  // Loom stores genes by cells, and does not require names for either.
  RepackTarget target{Labels::numbered(shape[1]), {Labels::numbered(shape[0])}, options};
  const Frame cells(file, "col_attrs");
  if (const auto names = cells.find_text({"cellid", "obsnames", "cellnames", "barcode"})) {
    target.rows = cells.read_labels(*names);
  }
  const Frame genes(file, "row_attrs");
  if (const auto names = loom_gene_names(genes, options.labels)) {
    Features features{.labels = genes.read(*names)};
    if (const auto types = genes.find_text({"featuretypes"})) {
      features.types = genes.read(*types, std::ssize(features.labels));
    }
    origin.feature_types = distinct(features.types);
    target.columns = select_features(features, options, file.location());
  } else {
    check_options(file.location(), "loom without gene names", options, {"layer", "labels"});
  }
  return {repack_dense(matrix, Order::ByColumn, target), target.rows, target.columns.labels,
          std::move(origin)};
}

Matrix read_plain_hdf5(const hdf5::Group& file, const ReadOptions& options) {
  check_options(file.location(), "a plain HDF5 dataset", options, {"path", "transpose"});
  const hdf5::Dataset matrix = file.dataset(choose_dataset(file, options.path));
  hdf5::Extents shape = shape_of_matrix(matrix);
  if (options.transpose) std::ranges::reverse(shape);
  const RepackTarget target{Labels::numbered(shape[0]), {Labels::numbered(shape[1])}, options};
  return {repack_dense(matrix, options.transpose ? Order::ByColumn : Order::ByRow, target),
          target.rows,
          target.columns.labels,
          {.format = "HDF5", .dataset = matrix.path(), .storage = "dense " + matrix.type_name()}};
}

}  // namespace ppl::io
