#include "tests/io/raw_hdf5.hpp"

#include <doctest/doctest.h>
#include <hdf5_hl.h>

#include <array>

namespace ppl::io_test {
namespace {

class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) { REQUIRE(id >= 0); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

Handle open_file(const std::filesystem::path& path) {
  return Handle(exists(path) ? H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                             : H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
}

Handle open_object(const std::filesystem::path& path, const std::string& name) {
  return Handle(H5Oopen(open_file(path), name.c_str(), H5P_DEFAULT));
}

Handle make_space(const Sizes& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

Handle make_dataset(const RawFile& file, const std::string& name, hid_t type, const Sizes& shape,
                    hid_t creation = H5P_DEFAULT) {
  file.remove(name);
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  return Handle(H5Dcreate2(open_file(file.path()), name.c_str(), type, make_space(shape), links,
                           creation, H5P_DEFAULT));
}

void fill(hid_t dataset, hid_t type, const void* values) {
  REQUIRE(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

std::string take_string(char* pointer) {
  std::string text = pointer;
  H5free_memory(pointer);
  return text;
}

Strings counted_names(const std::string& prefix, int count) {
  Strings names(count);
  for (int i = 0; i < count; ++i) names[i] = prefix + std::to_string(i);
  return names;
}

}  // namespace

void RawFile::put_numbers(const std::string& name, hid_t type, const Numbers& values, Sizes shape,
                          const Sizes& chunk, H5Z_filter_t filter) const {
  if (shape.empty()) shape = {values.size()};
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (!chunk.empty()) {
    const unsigned level = 1;
    H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data());
    H5Pset_filter(creation, filter, H5Z_FLAG_MANDATORY, 1, &level);
  }
  const Handle dataset = make_dataset(*this, name, type, shape, creation);
  if (values.empty()) return;
  if (H5Tget_class(type) == H5T_ENUM) {
    fill(dataset, type, std::vector<std::int8_t>(values.begin(), values.end()).data());
  } else {
    fill(dataset, H5T_NATIVE_DOUBLE, values.data());
  }
}

void RawFile::put_strings(const std::string& name, const Strings& values, std::size_t width,
                          H5T_str_t padding) const {
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, width == 0 ? H5T_VARIABLE : width);
  if (width != 0) H5Tset_strpad(type, padding);
  std::vector<const char*> pointers;
  std::string padded;
  for (const std::string& value : values) {
    pointers.push_back(value.c_str());
    if (width == 0) continue;
    padded += value + std::string(width - value.size(), padding == H5T_STR_SPACEPAD ? ' ' : '\0');
  }
  const Handle dataset = make_dataset(*this, name, type, {values.size()});
  if (values.empty()) return;
  fill(dataset, type, width == 0 ? static_cast<const void*>(pointers.data()) : padded.data());
}

void RawFile::put_attribute(const std::string& name, const std::string& key,
                            const std::string& text) const {
  REQUIRE(H5LTset_attribute_string(open_file(path_), name.c_str(), key.c_str(), text.c_str()) >= 0);
}

void RawFile::put_shape(const std::string& name, const Numbers& shape, const char* key) const {
  const std::vector<int> sizes(shape.begin(), shape.end());
  REQUIRE(H5LTset_attribute_int(open_file(path_), name.c_str(), key, sizes.data(), sizes.size()) >=
          0);
}

void RawFile::remove(const std::string& name) const {
  const Handle file = open_file(path_);
  if (H5LTpath_valid(file, name.c_str(), false) > 0) H5Ldelete(file, name.c_str(), H5P_DEFAULT);
}

void RawFile::put_frames(int cells, int genes) const {
  put_strings("obs/_index", counted_names("c", cells));
  put_strings("var/_index", counted_names("g", genes));
  put_attribute("obs", "_index", "_index");
  put_attribute("var", "_index", "_index");
}

void RawFile::put_csr(const std::string& name, const Numbers& shape, const Numbers& data,
                      const Numbers& indices, const Numbers& indptr) const {
  remove(name);
  put_numbers(name + "/data", H5T_IEEE_F32LE, data);
  put_numbers(name + "/indices", H5T_STD_I32LE, indices);
  put_numbers(name + "/indptr", H5T_STD_I32LE, indptr);
  put_attribute(name, "encoding-type", "csr_matrix");
  put_shape(name, shape);
}

Sizes RawFile::shape(const std::string& name) const {
  const Handle space(H5Dget_space(open_object(path_, name)));
  Sizes sizes(H5Sget_simple_extent_ndims(space));
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  return sizes;
}

std::size_t RawFile::element_bytes(const std::string& name) const {
  return H5Tget_size(Handle(H5Dget_type(open_object(path_, name))));
}

Numbers RawFile::numbers(const std::string& name) const {
  const Handle dataset = open_object(path_, name);
  Numbers values(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
  REQUIRE(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0);
  return values;
}

Strings RawFile::strings(const std::string& name) const {
  std::vector<char*> pointers(shape(name).at(0));
  const Handle dataset = open_object(path_, name);
  REQUIRE(H5Dread(dataset, Handle(H5Dget_type(dataset)), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                  static_cast<void*>(pointers.data())) >= 0);
  Strings values(pointers.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = take_string(pointers[i]);
  return values;
}

std::string RawFile::attribute(const std::string& name, const std::string& key) const {
  const Handle attribute(H5Aopen(open_object(path_, name), key.c_str(), H5P_DEFAULT));
  char* pointer = nullptr;
  REQUIRE(H5Aread(attribute, Handle(H5Aget_type(attribute)), static_cast<void*>(&pointer)) >= 0);
  return take_string(pointer);
}

std::string RawFile::axis_name(const std::string& name, unsigned axis) const {
  std::array<char, 64> text{};
  H5DSget_label(open_object(path_, name), axis, text.data(), text.size());
  return text.data();
}

bool RawFile::has_scale(const std::string& name, unsigned axis, const std::string& scale) const {
  return H5DSis_attached(open_object(path_, name), open_object(path_, scale), axis) > 0;
}

}  // namespace ppl::io_test
