// Writes draws a part at a time, as the NetCDF-4 file that ArviZ calls InferenceData.
//
//   DrawsWriter file("posterior.nc");
//   file.begin_group("posterior", {.draws = 100}, {{"z", {{"cell", cells}}}});
//   file.write("z", /*draw=*/0, /*start=*/{256}, /*shape=*/{256}, values);
//   file.commit();
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/write/array_writer.hpp"
#include "io/write/hdf5_output.hpp"

namespace ppl::io {

class DrawsWriter {
 public:
  struct Variable {
    std::string name;
    /// The variable's dimensions after "chain" and "draw".
    std::vector<Dimension> dimensions;
    DType stored_as = DType::Float32;
  };

  struct Length {
    int chains = 1;
    /// Of each chain.
    int draws = 0;
  };

  explicit DrawsWriter(const std::filesystem::path& path) : file_(path) {}

  /// What a group calls its variables and their dimensions. NetCDF has one set of names for both.
  /// "chain" and "draw" come first, then the variables, then the other dimensions, and a name that
  /// is taken gets "_" added.
  struct StoredNames {
    StoredNames(const std::vector<Variable>& variables, bool has_draws);

    std::map<std::string, std::string> of_variables;
    std::map<std::string, std::string> of_dimensions;
  };

  /// Makes a group, which has no axes of draws if there are 0. Later writes go to this group.
  void begin_group(const std::string& name, Length length, const std::vector<Variable>& variables);
  void annotate(const std::string& key, const std::string& text);
  /// Fills the block of one draw that begins at `start`, from values in row-major order. Draw
  /// number `i` belongs to chain `i % chains`.
  void write(const std::string& variable, int draw, const hdf5::Extents& start,
             const hdf5::Extents& shape, std::span<const double> values);
  /// Makes the file appear at its path. A writer that is never committed leaves no file.
  void commit();

 private:
  /// Blocks that follow one another along the first axis, and wait to be written as one.
  struct Pending {
    std::string variable;
    hdf5::Hyperslab block;
    std::vector<double> values;
  };

  /// Whole draws of a small variable, with consecutive numbers, that wait likewise.
  struct PendingDraws {
    std::string variable;
    hdf5::Extents shape;
    int first = 0;
    int count = 0;
    std::vector<double> values{};
  };

  void write_pending();
  void write_pending_draws();
  void end_group();

  Hdf5Output file_;
  std::optional<hdf5::Group> group_;
  /// The group's datasets, by the names that the caller gave.
  std::map<std::string, hdf5::Dataset> variables_;
  /// The elements of one draw of each.
  std::map<std::string, std::size_t> sizes_;
  Length length_;
  Pending pending_;
  PendingDraws pending_draws_;
};

}  // namespace ppl::io
