// A catalogue of files that cannot be read, with the message that each must produce.
#include <doctest/doctest.h>

#include <fstream>
#include <limits>

#include "tests/io/cells.hpp"

namespace ppl::io_test {
namespace {

/// Takes the place of HDF5's printer of errors, as a host program might.
struct Refusals : Cells {
  Refusals() {
    H5Eget_auto2(H5E_DEFAULT, &printer, &argument);
    H5Eset_auto2(H5E_DEFAULT, count, &printed);
  }
  ~Refusals() { H5Eset_auto2(H5E_DEFAULT, printer, argument); }

  static herr_t count(hid_t /*stack*/, void* printed) {
    ++*static_cast<int*>(printed);
    return 0;
  }

  /// The message names the file, HDF5 prints nothing, and the host's printer is put back.
  void check_refused(Strings parts) {
    printed = 0;
    parts.push_back(file.path());
    check_error([&] { read(); }, parts);
    CHECK(printed == 0);
    CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
    H5Fclose(-1);
    CHECK(printed == 1);
  }

  int printed = 0;
  H5E_auto2_t printer = nullptr;
  void* argument = nullptr;
};

TEST_CASE_FIXTURE(Refusals, "D3: corrupt offsets") {
  const std::vector<std::pair<Numbers, std::string>> cases = {
      {{0, 2, -5, 4}, "row 1 runs from offset 2 to -5"},
      {{0, 3, 2, 4}, "row 1 runs from offset 3 to 2"},
      {{0, 3, 3, 5}, "row 2 runs from offset 3 to 5"},
      {{1, 3, 3, 4}, "starts at 1"},
      {{0, 3, 3, 3}, "ends at 3, but there are 4 values"},
      {{0, 3, 4}, "4 offsets, not 4 and 3"}};
  for (const auto& [indptr, message] : cases) {
    file.put_numbers("X/indptr", H5T_STD_I64LE, indptr);
    check_refused({"corrupt", message});
  }
}

TEST_CASE_FIXTURE(Refusals, "corrupt indices") {
  // The last would be a valid 1 if it were cut to 32 bits.
  for (const std::int64_t column : {-1L, 3L, (1L << 32) + 1}) {
    file.put_numbers("X/indices", H5T_STD_I64LE, {2, 0, 2, static_cast<double>(column)});
    check_refused({"X/indices", "row 2 has column " + std::to_string(column)});
  }
  file.put_numbers("X/indices", H5T_STD_I64LE, {2, 0, 2});
  check_refused({"corrupt", "4 values"});
  file.put_numbers("X/indices", H5T_IEEE_F32LE, {2, 0, 2, 1.5});
  check_refused({"X/indices", "should hold integers, but holds float32"});
  file.remove("X/indices");
  check_refused({"\"indices\" is missing"});
}

TEST_CASE_FIXTURE(Refusals, "a corrupt CSC matrix is described by its columns") {
  file.put_attribute("X", "encoding-type", "csc_matrix");
  file.put_numbers("X/indices", H5T_STD_I64LE, {2, 0, 2, 3});
  check_refused({"X/indices", "column 2 has row 3"});
  file.put_numbers("X/indptr", H5T_STD_I64LE, {0, 2, -5, 4});
  check_refused({"X/indptr", "column 1 runs from offset 2 to -5"});
}

TEST_CASE_FIXTURE(Refusals, "values that are not finite, or not numbers") {
  file.put_numbers("X/data", H5T_IEEE_F64LE, {5, 1, 2, 1e300});
  check_refused({"X/data", "row 2 (\"c2\"), column 1 (\"g1\") holds inf"});
  file.put_strings("X/data", {"5", "1", "2", "4"});
  check_refused({"should hold numbers, but holds text"});
  const double nan = std::numeric_limits<double>::quiet_NaN();
  file.put_numbers("X", H5T_IEEE_F32LE, {0, 0, 0, 0, 0, nan, 0, 0, 0}, {3, 3});
  check_refused({"row 1 (\"c1\"), column 2 (\"g2\") holds nan"});
}

TEST_CASE_FIXTURE(Refusals, "shapes that disagree with the labels") {
  file.put_strings("var/symbol", {"a", "b"});
  check_refused({"var/symbol", "2 entries, but the index has 3"});
  file.remove("var/symbol");
  file.put_shape("X", {3, 4});
  check_refused({"shape is [3, 4]", "3 rows and 3 columns"});
  file.put_numbers("X", H5T_IEEE_F32LE, {1, 2, 3});
  check_refused({"shape is [3]"});
  file.put_frames(0, 3);
  file.put_numbers("X", H5T_IEEE_F32LE, {}, {0, 3});
  check_refused({"empty", "0 rows"});
}

TEST_CASE_FIXTURE(Refusals, "other encodings") {
  file.put_attribute("X", "encoding-type", "dataframe");
  check_refused({"\"dataframe\"", "CSR, CSC or dense"});
  file.put_numbers("obs", H5T_STD_I32LE, {1, 2, 3});
  check_refused({"obs", "should hold columns, but holds int32"});
  file.remove("obs");
  check_refused({"not h5ad, 10x or loom", "X, var"});
}

TEST_CASE_FIXTURE(Refusals, "a filter that is not available") {
  const auto copy = [](unsigned, std::size_t, const unsigned*, std::size_t bytes, std::size_t*,
                       void**) { return bytes; };
  const H5Z_class2_t filter = {H5Z_CLASS_T_VERS, 300, 1, 1, "squeeze", nullptr, nullptr, copy};
  REQUIRE(H5Zregister(&filter) >= 0);
  file.put_numbers("X/data", H5T_IEEE_F32LE, {5, 1, 2, 4}, {}, {2}, filter.id);
  REQUIRE(H5Zunregister(filter.id) >= 0);
  check_refused({"X/data", "filter 300 (squeeze)", "gzip"});
}

TEST_CASE_FIXTURE(Refusals, "a file that is cut short, is something else, or is absent") {
  resize_file(file.path(), file_size(file.path()) / 2);
  check_refused({"truncated"});
  std::ofstream(file.path()) << std::string("\x89PNG\0", 5);
  check_refused({"neither HDF5 nor text"});
  resize_file(file.path(), 0);
  check_refused({"it is empty"});
  std::filesystem::remove(file.path());
  check_refused({"No such file"});
  create_directory(file.path());
  check_refused({"a folder without"});
}

}  // namespace
}  // namespace ppl::io_test
