// A tree of groups and arrays with attributes, as HDF5 files and Zarr stores both are. The readers
// of AnnData, loom and 10x know nothing else of either. A failure is an `Error` that names the file
// and the node.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ppl::io::store {

using Extents = std::vector<std::int64_t>;

/// A box within an array.
struct Hyperslab {
  Extents start;
  Extents shape;
};

/// A group or an array.
class Node {
 public:
  virtual ~Node() = default;

  /// What messages call its file.
  virtual const std::string& file() const = 0;
  /// The node's path from the root, without a leading slash.
  virtual const std::string& path() const = 0;
  /// "FILE: PATH", as messages begin.
  std::string location() const { return path().empty() ? file() : file() + ": " + path(); }
  [[noreturn]] void fail(std::string_view cause) const;

  /// The text of a scalar attribute, or of an array of one. Nothing if it is absent or not text.
  std::optional<std::string> text_attribute(const std::string& name) const;
  /// The attribute's strings. Empty if it is absent or not text.
  virtual std::vector<std::string> text_list_attribute(const std::string& name) const = 0;
  /// Throws if it is absent.
  virtual std::vector<std::int64_t> integer_attribute(const std::string& name) const = 0;
  /// Empty if it is absent or not numbers.
  virtual std::vector<double> real_attribute(const std::string& name) const = 0;
};

class Array : public virtual Node {
 public:
  virtual Extents shape() const = 0;
  /// The length of the array's only axis. Throws unless it has exactly one.
  std::int64_t length() const;
  /// The shape of the parts that are compressed together. Empty unless it is stored in chunks.
  virtual Extents chunk_shape() const = 0;
  /// The elements whose chunks are absent, and which read as the fill value. Zarr leaves out a
  /// chunk that holds nothing else, so only the caller can tell whether one has been lost.
  virtual std::int64_t absent_count() const { return 0; }
  [[noreturn]] void fail_as_incomplete(std::string_view remedy = "") const;
  /// For an array in which a run of the fill value is possible, so that nothing need be lost.
  void warn_if_incomplete() const;

  virtual bool holds_text() const = 0;
  /// NumPy's booleans count as integers.
  virtual bool holds_integers() const = 0;
  virtual bool holds_numbers() const = 0;
  /// "int32", "float64", "text".
  virtual std::string type_name() const = 0;

  /// The field names of a compound type. Empty unless the elements are records.
  virtual std::vector<std::string> fields() const { return {}; }
  /// One of those fields, which can be read like an array of its own.
  virtual std::unique_ptr<const Array> field(const std::string& name) const;
  /// The path of the first dimension scale of that axis: the array that labels it.
  virtual std::optional<std::string> scale_path(int /*axis*/) const { return std::nullopt; }
  bool is_scale() const { return text_attribute("CLASS") == "DIMENSION_SCALE"; }

  /// The `read` overloads convert from any numeric type.
  virtual void read(const Hyperslab& block, std::span<float> out) const = 0;
  virtual void read(const Hyperslab& block, std::span<double> out) const = 0;
  virtual void read(const Hyperslab& block, std::span<std::int64_t> out) const = 0;
  /// Elements `begin` to `end - 1` of a list of strings, of fixed or variable length.
  virtual std::vector<std::string> read_text(std::int64_t begin, std::int64_t end) const = 0;
  /// Throws unless the block lies within the array and has `count` elements.
  void check_block(const Hyperslab& block, std::size_t count) const;
};

/// Names may have several parts: "raw/X".
class Group : public virtual Node {
 public:
  /// "HDF5", "Zarr 3".
  virtual std::string format() const = 0;
  /// Of a member, from the root.
  std::string path_of(const std::string& name) const {
    return path().empty() ? name : path() + "/" + name;
  }
  virtual bool has(const std::string& name) const = 0;
  virtual bool has_group(const std::string& name) const = 0;
  /// The names of the group's members, in alphabetical order.
  virtual std::vector<std::string> members() const = 0;
  /// The paths of the arrays at any depth.
  virtual std::vector<std::string> all_arrays() const = 0;
  virtual std::unique_ptr<const Group> subgroup(const std::string& name) const = 0;
  virtual std::unique_ptr<const Array> array(const std::string& name) const = 0;
};

}  // namespace ppl::io::store
