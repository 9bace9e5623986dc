// The columns that describe cells and genes, and the gaps of matrices in HDF5.
#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "tests/io/cells.hpp"

namespace ppl::io_test {
namespace {

TEST_CASE_FIXTURE(Cells, "obs has numbers, booleans, nullable numbers and text") {
  const hid_t boolean = H5Tenum_create(H5T_NATIVE_INT8);
  for (const std::int8_t value : {0, 1}) H5Tenum_insert(boolean, value ? "TRUE" : "FALSE", &value);
  file.put_numbers("obs/ok", boolean, {1, 0, 1});
  file.put_numbers("obs/age/mask", boolean, {0, 1, 0});
  H5Tclose(boolean);
  file.put_numbers("obs/age/values", H5T_STD_I64LE, {16'777'217, 1, 3});
  file.put_numbers("obs/score", H5T_IEEE_F32LE, {0.5, NAN, 7});
  file.put_strings("obs/note", {"z", "", "a"});
  file.put_attribute("obs", "column-order", "score");

  const auto obs = read().row_table;
  CHECK(obs->rows() == 3);
  CHECK(obs->names() == Strings{"_index", "score", "age", "note", "ok"});
  CHECK(spelt(obs->read("_index")) == Strings{"c0", "c1", "c2"});
  CHECK(spelt(obs->read("ok")) == Strings{"#1", "#0", "#1"});
  CHECK(spelt(obs->read("age")) == Strings{"#16777217", "NA", "#3"});
  CHECK(spelt(obs->read("score")) == Strings{"#0.5", "NA", "#7"});
  CHECK(spelt(obs->read("note")) == Strings{"z", "NA", "a"});
  CHECK_FALSE(obs->read("note").has_stored_order);
  CHECK(spelt(obs->read_text("ok")) == Strings{"True", "False", "True"});
  CHECK(spelt(obs->read_text("score")) == Strings{"0.5", "NA", "7"});
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
}

TEST_CASE_FIXTURE(Cells, "D5: code -1 is missing, and any other that is out of range an error") {
  std::string codes = "obs/kind/codes";
  SUBCASE("the current encoding") { file.put_strings("obs/kind/categories", {"a", "b"}); }
  SUBCASE("anndata 0.7") {
    codes = "obs/kind";
    file.put_strings("obs/__categories/kind", {"a", "b"});
  }
  file.put_numbers(codes, H5T_STD_I32LE, {0, -1, 1});
  CHECK(read().row_table->names() == Strings{"_index", "kind"});
  CHECK(spelt(read().row_table->read("kind")) == Strings{"a", "NA", "b"});

  file.put_numbers(codes, H5T_STD_I32LE, {0, -2, 1});
  const auto obs = read().row_table;
  check_error([&] { obs->read("kind"); }, {"obs/kind", "row 1 has code -2"});
}

TEST_CASE_FIXTURE(Cells, "categories keep their order, used or not, and are text even if numbers") {
  file.put_numbers("obs/dose/categories", H5T_IEEE_F32LE, {10, 0.1, 2});
  file.put_numbers("obs/dose/codes", H5T_STD_I8LE, {1, 0, 1});
  const Column dose = read().row_table->read("dose");
  CHECK(dose.categories == Strings{"10", "0.1", "2"});
  CHECK(dose.has_stored_order);
  CHECK(spelt(dose) == Strings{"0.1", "10", "0.1"});
}

TEST_CASE_FIXTURE(Cells, "var follows the features that are kept, and raw has its own") {
  file.put_strings("var/feature_types", {"Peaks", "Gene Expression", "Gene Expression"});
  file.put_numbers("var/length", H5T_STD_I32LE, {10, 20, 30});
  file.put_strings("var/strand", {"x", "+", "-"});
  const auto var = read({.feature_type = "Gene Expression"}).column_table;
  CHECK(var->rows() == 2);
  CHECK(spelt(var->read("length")) == Strings{"#20", "#30"});
  CHECK(var->read("strand").categories == Strings{"+", "-"});
  CHECK(var->location("length", 0) == file.path().string() + ": var/length, row 1");

  file.put_csr("raw/X", {3, 2}, {8}, {1}, {0, 0, 0, 1});
  file.put_strings("raw/var/_index", {"r0", "r1"});
  file.put_numbers("raw/var/length", H5T_STD_I32LE, {5, 6});
  CHECK(spelt(read({.layer = "raw"}).column_table->read("length")) == Strings{"#5", "#6"});
}

TEST_CASE_FIXTURE(Cells, "a faulty column of obs fails only when it is read") {
  file.put_numbers("obs/short", H5T_STD_I32LE, {1, 2});
  file.put_numbers("obs/ratio", H5T_IEEE_F64LE, {1, 2, INFINITY});
  const auto obs = read().row_table;
  check_error([&] { obs->read("short"); }, {"obs/short", "2 entries"});
  CHECK(obs->read("ratio").values.back() == INFINITY);
  check_error([&] { obs->read("other"); }, {"no column \"other\""});
}

TEST_CASE_FIXTURE(Cells, "loom's attributes are tables, without those of two axes") {
  const RawFile loom(folder / "cells.loom");
  loom.put_numbers("matrix", H5T_STD_I32LE, {1, 2, 3, 4, 5, 6}, {3, 2});
  loom.put_numbers("row_attrs/length", H5T_STD_I32LE, {7, 8, 9});
  loom.put_strings("col_attrs/batch", {"p", "q"});
  loom.put_numbers("col_attrs/umap", H5T_IEEE_F32LE, {1, 2, 3, 4}, {2, 2});
  const LabelledMatrix matrix = read_matrix(loom.path());
  CHECK(matrix.row_table->names() == Strings{"batch"});
  CHECK(spelt(matrix.row_table->read("batch")) == Strings{"p", "q"});
  CHECK(spelt(matrix.column_table->read("length")) == Strings{"#7", "#8", "#9"});
}

TEST_CASE_FIXTURE(Cells,
                  "NaN is a gap, also as one term of a repeated entry, but infinity is not") {
  const auto keep = [&] { return read_matrix(file.path(), {}, Gaps::Keep); };
  file.put_numbers("X/data", H5T_IEEE_F32LE, {5, 1, NAN, 4});
  CHECK(all_rows(keep().data) == Rows{{1, 0, 0}, {0, 0, 0}, {0, 4, 0}});
  CHECK(all_rows(keep().gaps.value()) == Rows{{0, 0, 1}, {0, 0, 0}, {0, 0, 0}});
  file.put_attribute("X", "encoding-type", "csc_matrix");
  CHECK(all_rows(keep().gaps.value()) == Rows{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}});
  file.put_numbers("X", H5T_IEEE_F64LE, {1, 2, 3, NAN, 5, NAN, 7, 8, 9}, {3, 3});
  CHECK(all_rows(keep().gaps.value()) == Rows{{0, 0, 0}, {1, 0, 1}, {0, 0, 0}});
  file.put_numbers("X", H5T_IEEE_F64LE, {1, 2, 3, NAN, 5, INFINITY, 7, 8, 9}, {3, 3});
  check_error(keep, {"row 1", "column 2", "inf"});
}

}  // namespace
}  // namespace ppl::io_test
