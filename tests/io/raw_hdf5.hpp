// Makes and reads HDF5 files with the C API alone, so that our own code is not its own judge.
#pragma once

#include <hdf5.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/io/support.hpp"

namespace ppl::io_test {

using Sizes = std::vector<hsize_t>;
using Numbers = std::vector<double>;

/// Every call opens the file and closes it again. Making an object replaces any at that path.
class RawFile {
 public:
  explicit RawFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  /// No shape makes a list. Chunks are compressed with `filter`.
  void put_numbers(const std::string& name, hid_t type, const Numbers& values, Sizes shape = {},
                   const Sizes& chunk = {}, H5Z_filter_t filter = H5Z_FILTER_DEFLATE) const;
  /// A width of 0 means variable length.
  void put_strings(const std::string& name, const Strings& values, std::size_t width = 0,
                   H5T_str_t padding = H5T_STR_NULLPAD) const;
  void put_attribute(const std::string& name, const std::string& key,
                     const std::string& text) const;
  void put_shape(const std::string& name, const Numbers& shape, const char* key = "shape") const;
  void remove(const std::string& name) const;

  /// `obs` and `var`, with cells "c0", "c1", ... and genes "g0", "g1", ...
  void put_frames(int cells, int genes) const;
  void put_csr(const std::string& name, const Numbers& shape, const Numbers& data,
               const Numbers& indices, const Numbers& indptr) const;

  Sizes shape(const std::string& name) const;
  std::size_t element_bytes(const std::string& name) const;
  Numbers numbers(const std::string& name) const;
  Strings strings(const std::string& name) const;
  std::string attribute(const std::string& name, const std::string& key) const;
  std::string axis_name(const std::string& name, unsigned axis) const;
  bool has_scale(const std::string& name, unsigned axis, const std::string& scale) const;

 private:
  std::filesystem::path path_;
};

}  // namespace ppl::io_test
