#include <doctest/doctest.h>
#include <hdf5_hl.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "ppl/io.hpp"
#include "ppl/log.hpp"
#include "tests/io/cells.hpp"

namespace ppl::io_test {
namespace {

TEST_CASE_FIXTURE(Cells, "D2: CSR is read with repeats summed, with its labels and its origin") {
  const LabelledMatrix matrix = read({.name = "counts"});
  CHECK(all_rows(matrix.data) == expected);
  CHECK(all_labels(matrix.rows) == Strings{"c0", "c1", "c2"});
  CHECK(all_labels(matrix.columns) == Strings{"g0", "g1", "g2"});
  CHECK(matrix.data.info().name == "counts");
  CHECK(matrix.origin.file == file.path());
  CHECK(matrix.origin.format == "h5ad");
  CHECK(matrix.origin.dataset == "X");
  CHECK(matrix.origin.storage == "CSR float32");
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);

  const Data data = open_matrix(file.path());
  CHECK(data.info().name == "cells.h5ad");
  CHECK(all_rows(data) == expected);
}

TEST_CASE_FIXTURE(Cells, "D2: the same arrays marked CSC give the transpose, with repeats summed") {
  file.put_attribute("X", "encoding-type", "csc_matrix");
  const LabelledMatrix matrix = read();
  CHECK(all_rows(matrix.data) == Rows{{1, 0, 0}, {0, 0, 4}, {7, 0, 0}});
  CHECK(matrix.origin.storage == "CSC float32");
}

TEST_CASE_FIXTURE(Cells, "before anndata 0.7, frames are records and categories are in uns") {
  struct Record {
    std::array<char, 2> index;
    std::int8_t symbol;
  };
  const auto put_records = [&](const char* name, const std::vector<Record>& records) {
    file.remove(name);
    const hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, 2);
    const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(Record));
    H5Tinsert(type, "index", offsetof(Record, index), text);
    H5Tinsert(type, "symbol", offsetof(Record, symbol), H5T_NATIVE_INT8);
    const hid_t root = H5Fopen(file.path().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    const hsize_t length = records.size();
    REQUIRE(H5LTmake_dataset(root, name, 1, &length, type, records.data()) >= 0);
    for (const hid_t id : {root, type, text}) H5Idec_ref(id);
  };
  put_records("obs", {{{'c', '0'}, 0}, {{'c', '1'}, 0}, {{'c'}, 0}});
  put_records("var", {{{'g', '0'}, 0}, {{'g', '1'}, -1}, {{'g', '2'}, 1}});
  put_records("raw.var", {{{'r', '0'}, 0}, {{'r', '1'}, 0}});
  file.put_strings("uns/symbol_categories", {"a", "b"}, 1);
  file.put_numbers("raw.X/data", H5T_IEEE_F32LE, {8});
  file.put_numbers("raw.X/indices", H5T_STD_I32LE, {2});
  file.put_numbers("raw.X/indptr", H5T_STD_I32LE, {0, 0, 1});
  file.put_attribute("raw.X", "h5sparse_format", "csc");
  file.put_shape("raw.X", {3, 2}, "h5sparse_shape");

  CHECK(all_labels(read().rows) == Strings{"c0", "c1", "c"});
  CHECK(genes() == Strings{"a", "g1", "b"});
  CHECK(read().column_table->names() == Strings{"index", "symbol"});
  CHECK(spelt(read().column_table->read("symbol")) == Strings{"a", "NA", "b"});
  CHECK(read().row_table->read("symbol").has_stored_order);
  const LabelledMatrix raw = read({.layer = "raw"});
  CHECK(spelt(raw.column_table->read("index")) == Strings{"r0", "r1"});
  CHECK(all_rows(raw.data) == Rows{{0, 0}, {0, 0}, {0, 8}});
  CHECK(all_labels(raw.columns) == Strings{"r0", "r1"});
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
}

TEST_CASE_FIXTURE(Cells, "LZF chunks are decompressed, and a damaged one is an error") {
  // Three literal bytes, then six that are copied from three back.
  static std::array<std::uint8_t, 6> stream;
  const auto put = [&](std::uint8_t distance) {
    stream = {2, 1, 0, 3, 4 << 5, static_cast<std::uint8_t>(distance - 1)};
    const auto encode = [](unsigned, std::size_t, const unsigned*, std::size_t, std::size_t*,
                           void** chunk) {
      std::memcpy(*chunk, stream.data(), stream.size());
      return stream.size();
    };
    const H5Z_class2_t filter = {H5Z_CLASS_T_VERS, 32000, 1, 1, "lzf", nullptr, nullptr, encode};
    REQUIRE(H5Zregister(&filter) >= 0);
    file.put_numbers("X", H5T_STD_U8LE, Numbers(9, 9), {3, 3}, {3, 3}, filter.id);
    REQUIRE(H5Zunregister(filter.id) >= 0);
  };
  put(3);
  CHECK(all_rows(read().data) == Rows(3, {1, 0, 3}));
  put(40);
  check_error([&] { read(); }, {"X", "damaged"});
}

TEST_CASE_FIXTURE(Cells, "features are chosen by the types that scanpy keeps") {
  file.put_strings("var/feature_type", {"protein_coding", "lncRNA", "lncRNA"});
  CHECK(all_rows(read().data) == expected);
  file.put_strings("var/feature_types", {"Gene Expression", "Peaks", "Gene Expression"});
  CHECK(all_rows(read().data) == Rows{{1, 7}, {0, 0}, {0, 0}});
  CHECK(all_rows(read({.feature_type = "Peaks"}).data) == Rows{{0}, {0}, {4}});
  file.put_attribute("X", "encoding-type", "csc_matrix");
  CHECK(all_rows(read().data) == Rows{{1, 0}, {0, 4}, {7, 0}});
}

TEST_CASE_FIXTURE(Cells, "D3: indices and offsets may be any integers") {
  for (const hid_t type :
       {H5T_STD_U8LE, H5T_STD_I16BE, H5T_STD_I32LE, H5T_STD_U32LE, H5T_STD_I64LE, H5T_STD_U64LE}) {
    file.put_numbers("X/indices", type, {2, 0, 2, 1});
    file.put_numbers("X/indptr", type, {0, 3, 3, 4});
    CHECK(all_rows(read().data) == expected);
  }
}

TEST_CASE_FIXTURE(Cells, "values may be any numbers, dense or sparse") {
  const std::vector<std::pair<hid_t, std::string>> types = {{H5T_STD_U8LE, "uint8"},
                                                            {H5T_STD_I16BE, "int16"},
                                                            {H5T_STD_I64LE, "int64"},
                                                            {H5T_IEEE_F32BE, "float32"},
                                                            {H5T_IEEE_F64LE, "float64"}};
  for (const auto& [type, name] : types) {
    file.put_numbers("X/data", type, {5, 1, 2, 4});
    file.put_numbers("layers/dense", type, {1, 0, 7, 0, 0, 0, 0, 4, 0}, {3, 3});
    CHECK(all_rows(read().data) == expected);
    const LabelledMatrix dense = read({.layer = "dense"});
    CHECK(all_rows(dense.data) == expected);
    CHECK(dense.origin.storage == "dense " + name);
  }
}

TEST_CASE_FIXTURE(Cells, "NumPy's booleans are 0 and 1") {
  const hid_t boolean = H5Tenum_create(H5T_NATIVE_INT8);
  for (const std::int8_t value : {0, 1}) H5Tenum_insert(boolean, value ? "TRUE" : "FALSE", &value);
  file.put_numbers("X", boolean, {1, 0, 1, 0, 0, 0, 0, 1, 0}, {3, 3});
  H5Tclose(boolean);
  CHECK(all_rows(read().data) == Rows{{1, 0, 1}, {0, 0, 0}, {0, 1, 0}});
}

TEST_CASE_FIXTURE(Cells, "integers that float32 must round bring a warning") {
  Strings warnings;
  redirect_warnings([&](std::string_view text) { warnings.emplace_back(text); });
  file.put_numbers("X/data", H5T_STD_I64LE, {5, 1, 2, 16'777'215});
  read();
  CHECK(warnings.empty());
  file.put_numbers("X/data", H5T_STD_I64LE, {5, 1, 2, 16'777'217});
  read();
  redirect_warnings({});
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find("rounded to float32") != std::string::npos);
}

TEST_CASE_FIXTURE(Cells, "the layout follows the share of non-zeros, not the file's storage") {
  file.put_numbers("X", H5T_IEEE_F32LE, {1, 0, 7, 0, 0, 0, 0, 4, 0}, {3, 3});
  CHECK(read().data.info().layout == Layout::Sparse);
  file.put_numbers("X", H5T_IEEE_F32LE, {1, 0, 7, 0, 1, 0, 0, 4, 0}, {3, 3});
  CHECK(read().data.info().layout == Layout::Dense);
  file.put_csr("X", {3, 3}, {1, 1, 1}, {0, 1, 2}, {0, 1, 2, 3});
  CHECK(read().data.info().layout == Layout::Sparse);
  file.put_csr("X", {3, 3}, {1, 1, 1, 1}, {0, 1, 1, 2}, {0, 2, 3, 4});
  CHECK(read().data.info().layout == Layout::Dense);
}

TEST_CASE_FIXTURE(Cells, "a matrix of zeros has nothing to read") {
  file.put_csr("X", {3, 3}, {}, {}, {0, 0, 0, 0});
  CHECK(all_rows(read().data) == Rows(3, {0, 0, 0}));
}

TEST_CASE_FIXTURE(Cells, "rows survive the seams between reads and between chunks") {
  // One long row is more than is read at once, and the others straddle reads.
  for (const auto& [cells, genes] : {std::pair(450, 500), std::pair(3, 90'000)}) {
    Rows rows(cells, std::vector<float>(genes));
    Numbers dense, data, indices, indptr = {0};
    for (int cell = 0; cell < cells; ++cell) {
      for (int gene = 0; gene < genes; ++gene) {
        const int value = cell % 5 == 1 ? 0 : (cell * 31 + gene * 17) % 13;
        rows[cell][gene] = static_cast<float>(value);
        dense.push_back(value);
        if (value == 0) continue;
        data.push_back(value);
        indices.push_back(gene);
      }
      indptr.push_back(static_cast<double>(data.size()));
    }
    file.put_frames(cells, genes);
    file.put_csr("X", {1.0 * cells, 1.0 * genes}, data, indices, indptr);
    file.put_numbers("X/data", H5T_STD_I32LE, data, {}, {7001});
    file.put_numbers("layers/dense", H5T_STD_I32LE, dense, {rows.size(), rows[0].size()}, {2, 77});
    CHECK(all_rows(read({.memory_limit = 0}).data) == rows);
    CHECK(all_rows(read({.layer = "dense"}).data) == rows);
  }
}

TEST_CASE_FIXTURE(Cells, "a layer is picked by name, and raw has its own genes") {
  file.put_csr("layers/spliced", {3, 3}, {9}, {1}, {0, 0, 1, 1});
  file.put_csr("raw/X", {3, 2}, {8}, {1}, {0, 0, 0, 1});
  file.put_strings("raw/var/_index", {"r0", "r1"});
  CHECK(read().origin.layers == Strings{"spliced", "raw"});

  const LabelledMatrix spliced = read({.layer = "spliced"});
  CHECK(all_rows(spliced.data) == Rows{{0, 0, 0}, {0, 9, 0}, {0, 0, 0}});
  CHECK(spliced.origin.dataset == "layers/spliced");
  const LabelledMatrix raw = read({.layer = "raw"});
  CHECK(all_rows(raw.data) == Rows{{0, 0}, {0, 0}, {0, 8}});
  CHECK(all_labels(raw.columns) == Strings{"r0", "r1"});

  check_error([&] { read({.layer = "counts"}); }, {"no layer \"counts\"", "spliced, raw"});
  file.remove("X");
  check_error([&] { read(); }, {"no matrix X", "spliced, raw"});
}

TEST_CASE_FIXTURE(Cells, "strings may have a fixed length, with or without a terminator") {
  const Strings cells = {"AACG", "T", "µ 1"};
  for (const H5T_str_t padding : {H5T_STR_NULLPAD, H5T_STR_NULLTERM, H5T_STR_SPACEPAD}) {
    file.put_strings("obs/_index", cells, 4, padding);
    CHECK(all_labels(read().rows) == cells);
  }
}

TEST_CASE_FIXTURE(Cells, "the index is found by the frame's attribute, and may have a mask") {
  file.put_strings("obs/barcode/values", {"x", "y", "z"});
  file.put_numbers("obs/barcode/mask", H5T_STD_I8LE, {0, 1, 0});
  file.put_attribute("obs", "_index", "barcode");
  CHECK(all_labels(read().rows) == Strings{"x", "", "z"});
}

TEST_CASE_FIXTURE(Cells, "genes are labelled by symbol, and repeats are numbered") {
  file.put_strings("var/Gene Symbol", {"CD4", "CD4", "CD4"});
  CHECK(genes() == Strings{"CD4", "CD4-1", "CD4-2"});
  CHECK(genes("_index") == Strings{"g0", "g1", "g2"});
  file.put_numbers("var/entrez", H5T_STD_I64LE, {920, 925, 926});
  CHECK(genes("entrez") == Strings{"920", "925", "926"});
  check_error([&] { genes("id"); }, {"var", "no column \"id\"", "Gene Symbol, _index, entrez"});
}

TEST_CASE_FIXTURE(Cells, "a column of numbers is not taken for symbols") {
  file.put_numbers("var/symbol", H5T_IEEE_F64LE, {1, 2, 3});
  CHECK(genes() == Strings{"g0", "g1", "g2"});
}

TEST_CASE_FIXTURE(Cells, "symbols may be categorical, and the index stands in for a missing one") {
  std::string codes = "var/symbol/codes";
  SUBCASE("the current encoding") {
    file.put_numbers(codes, H5T_STD_I32LE, {0, -1, 1});
    file.put_strings("var/symbol/categories", {"a", "b"});
  }
  SUBCASE("anndata 0.7") {
    codes = "var/symbol";
    file.put_numbers(codes, H5T_STD_I32LE, {0, -1, 1});
    file.put_strings("var/__categories/symbol", {"a", "b"});
  }
  CHECK(genes() == Strings{"a", "g1", "b"});
  for (const double code : {-2.0, 2.0}) {
    file.put_numbers(codes, H5T_STD_I32LE, {0, code, 1});
    check_error([&] { genes(); }, {"var/symbol", "row 1 has code", "2 categories"});
  }
}

}  // namespace
}  // namespace ppl::io_test
