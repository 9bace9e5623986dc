// CSV, TSV and Matrix Market, as programs and people save them.
#include <doctest/doctest.h>

#include <string>

#include "io/read/matrix.hpp"
#include "io/text/records.hpp"
#include "tests/io/text_files.hpp"

namespace ppl::io_test {
namespace {

using doctest::Contains;

TEST_CASE_FIXTURE(Files, "however a table is saved, it gives the same matrix") {
  const std::string clean = "site,µ€,b\nx,1.5,0\ny,-2,30\n";
  const auto check = [](const LabelledMatrix& matrix) {
    CHECK(all_rows(matrix.data) == Rows{{1.5, 0}, {-2, 30}});
    CHECK(all_labels(matrix.rows) == Strings{"x", "y"});
    CHECK(all_labels(matrix.columns) == Strings{"µ€", "b"});
  };
  check(read_matrix(write_gzipped("table", clean)));
  const Strings savings = {clean,
                           "\xEF\xBB\xBFµ€,b\r\nx,1.5,0\r\ny,-2,30",
                           "site,µ€,b\rx,1.5,0\ry,-2,30\r",
                           utf16(u"\tµ€\tb\r\nx\t1.5\t0\r\ny\t-2\t30\r\n", false),
                           utf16(u"site,µ€,b\nx,1.5,0\ny,-2,30\n", true),
                           "site;µ€;b\nx;1,5;0\ny;-2;30\n",
                           "site\tµ€\tb\nx\t1,500\t0\ny\t-2\t30,0\n",
                           "\"\",\"µ€\",\"b\"\n\"x\",\"1,5\",\"0\"\n\"y\",\"-2\",\"30\"\n",
                           "\n\nsite,µ€,b,,\n,,,,\nx,1.5,0,,\n  \ny,-2,30,,\n\n",
                           "site, µ€, b\nx , +1.5 , 0.0\ny, -2, 3E1\n",
                           "site,µ€,b\r\r\nx,1.5,0\r\r\ny,\u22122,30\r\r\n"};
  for (const std::string& saved : savings) {
    CAPTURE(saved);
    check(read(saved));
  }
  check(read("site,\xB5\x80,b\nx,1.5,0\ny,-2,30\n", {.encoding = "windows-1252"}));
  CHECK(warnings.text.empty());

  for (const std::string title : {"Counts\n\n", "Counts,,\n", "Counts, 2024\n", "sep=,\n# a;b\n"}) {
    CAPTURE(title);
    warnings.text.clear();
    check(read(title + clean));
    CHECK(warnings.text.c_str() == Contains("taken for a title"));
  }
  check(read("Counts\nµ€;b\nx;1,5;0\ny;-2;30\n"));
}

TEST_CASE_FIXTURE(Files, "a quoted field may hold separators, quotes and line ends") {
  io::RecordReader reader(write("table", "a,b\r\n\"x,\"\"y\"\"\r\nz\",;\r\n,c\r\n"), ',');
  io::Record record;
  REQUIRE(reader.next(record));
  REQUIRE(reader.next(record));
  CHECK(record.fields == Strings{"x,\"y\"\nz", ";"});
  REQUIRE(reader.next(record));
  CHECK(record.fields == Strings{"", "c"});
  CHECK(record.line == 4);
  CHECK_FALSE(reader.next(record));
}

TEST_CASE_FIXTURE(Files, "characters and line ends survive the seams between blocks") {
  // The row's length is odd, so that some seam falls at each place in it.
  constexpr int rows = 33'000;
  std::u16string text = u",a\r\n";
  for (int row = 0; row < rows; ++row) text += u"\U0001F9EC,17\r\n";
  const LabelledMatrix matrix = read(utf16(text, false));
  CHECK(all_labels(matrix.rows) == Strings(rows, "\U0001F9EC"));
  CHECK(matrix.data.info().sum == 17 * rows);
  check_error([&] { read(utf16(text + u"x,!", false)); }, {"line 33002, column 2"});
}

TEST_CASE_FIXTURE(Files, "a transposed table has its repeated row names numbered") {
  const LabelledMatrix matrix = read("c1,c2,c3\nA,1,2,3\nA,4,5,6\n", {.transpose = true});
  CHECK(all_rows(matrix.data) == Rows{{1, 4}, {2, 5}, {3, 6}});
  CHECK(all_labels(matrix.rows) == Strings{"c1", "c2", "c3"});
  CHECK(all_labels(matrix.columns) == Strings{"A", "A-1"});
}

TEST_CASE_FIXTURE(Files, "a first column of numbers is values unless its heading says otherwise") {
  CHECK(all_rows(read("a,b\n7,1\n9,2\n").data) == Rows{{7, 1}, {9, 2}});
  for (const LabelledMatrix& matrix : {read("a,b\n7,1\n9,2\n", {.labels = "a"}),
                                       read(",b\n7,1\n9,2\n"), read("Gene ID,b\n7,1\n9,2\n")}) {
    CHECK(all_rows(matrix.data) == Rows{{1}, {2}});
    CHECK(all_labels(matrix.rows) == Strings{"7", "9"});
  }
  CHECK(all_labels(read("a,b\n7,1\n", {.labels = "b"}).rows) == Strings{"1"});
}

TEST_CASE_FIXTURE(Files, "a first line of numbers is a header or a row only where that is plain") {
  CHECK(all_rows(read("1,1\n3,4\n").data) == Rows{{1, 1}, {3, 4}});
  CHECK(all_rows(read("0.5,2.5,1\n3,4,5\n").data) == Rows{{0.5, 2.5, 1}, {3, 4, 5}});
  CHECK(warnings.text.c_str() == Contains("line 1 has only numbers"));
  CHECK(all_labels(read("0,1,2\n3,0,5\n").columns) == Strings{"0", "1", "2"});
  CHECK(all_labels(read("\"7\",\"3\"\n3,0\n").columns) == Strings{"7", "3"});
  CHECK(all_labels(read("land,2001,2002,2003\nx,3,0,4\n").columns) ==
        Strings{"2001", "2002", "2003"});
  CHECK(all_labels(read("land,1990,2000\nx,3,4\n", {.labels = "land"}).columns) ==
        Strings{"1990", "2000"});
}

TEST_CASE_FIXTURE(Files, "a first column that counts up may be ids") {
  CHECK(read("t,y\n1,0\n2,3\n3,0\n4,0\n6,0\n").data.columns() == 2);
  CHECK(warnings.text.empty());
  const std::string counting = "t,y\n1,0\n2,0\n3,0\n4,0\n5,0\n";
  check_error([&] { read(counting); }, {"may hold ids or values"});
  CHECK(read(counting, {.labels = "none"}).data.columns() == 2);
}

TEST_CASE_FIXTURE(Files, "the word total may be a label") {
  CHECK(read("doc,the,a,total\nx,3,1,1\ny,0,2,0\n").data.columns() == 3);
  CHECK(read("word,d1\ntotal,3\nzebra,3\n").data.rows() == 2);
}

TEST_CASE_FIXTURE(Files, "gaps are kept apart from zeros") {
  const auto path = write("table", ",a,b,c\nx,1,0,3\ny,NA,5,\nz,0,.,9\nw,0,0,0\n");
  const LabelledMatrix matrix = read_matrix(path, {}, Gaps::Keep);
  CHECK(all_rows(matrix.data) == Rows{{1, 0, 3}, {0, 5, 0}, {0, 0, 9}, {0, 0, 0}});
  CHECK(all_rows(matrix.gaps.value()) == Rows{{0, 0, 0}, {1, 0, 1}, {0, 1, 0}, {0, 0, 0}});
  const LabelledMatrix turned = read_matrix(path, {.transpose = true}, Gaps::Keep);
  CHECK(all_rows(turned.gaps.value()) == Rows{{0, 1, 0, 0}, {0, 0, 1, 0}, {0, 1, 0, 0}});

  const auto keep = [&](const std::string& text) {
    return read_matrix(write("table", text), {}, Gaps::Keep);
  };
  CHECK(keep("a,b\nNA,NA\nNA,1\n").gaps.value().info().layout == Layout::Sparse);
  CHECK_FALSE(keep("a,b\n0,1\n").gaps.has_value());
  check_error([&] { keep(",a,b\nx,1,2\ny,3\nz,4,5\n"); },
              {"line 3, column 3", "ends after 2 of 3"});
}

TEST_CASE_FIXTURE(Files, "a faulty or ambiguous table is refused with the cause and the place") {
  const Cases cases = {
      {",a,b\nx,1,2\ny,NA,4\n", R"(line 3, column 2 ("a"): the value is missing ("NA"))"},
      {",a,b\nx,1,2\ny,3,\n", R"(line 3, column 3 ("b"): the value is missing)"},
      {"a,b\nNA,2\n3,4\n", R"(line 2, column 1 ("a"): the value is missing)"},
      {"a,b\nx,1,NA\ny,3,4\n", R"(line 2, column 3 ("b"): the value is missing)"},
      {"1,NA\n3,4\n", "line 1, column 2: the value is missing"},
      {",a,b\nx,1,2\ny,3,4,5\nz,6,7\nw,8,9\n", "line 3, column 4: the row has 4 fields"},
      {",a,b\nx,1,2\ny,3,4%\n", R"(line 3, column 3 ("b"): "4%" is not a number)"},
      {",a,b\nw,1,2\nx,1,\"1\"2\n", R"("1"2" is not a number)"},
      {",a,b\nx,1,inf\n", R"("inf" is infinite)"},
      {",a,b\nx,1,1e39\n", "too large for float32"},
      {",a,b\nx,1,2\n,3,4\n", "line 3, column 1: the row's name is missing"},
      {"n,,b\nx,1,2\n", "line 1, column 2: the heading is missing"},
      {"a,b\n1O,2\n3,4\n5,6\n", R"(line 2, column 1 ("a"): "1O" is not a number)"},
      {",a,b\n\"x,1,2\ny,3,4\n", "line 2, column 1: a quote opens"},
      {",a,b\n\"x,1,2\n\"y\",3,4\n", "line 2, column 1: a quote opens"},
      {"\ta\tb\nx\t1,234\t2\n",
       "line 2, column 2 (\"a\"): the ',' in \"1,234\" may mark decimals or"},
      {";a;b\nx;2;1.234\n", "line 2, column 3 (\"b\"): the '.' in \"1.234\" may mark decimals or"},
      {";a;b\nx;2,5;1.234\n", "line 2, column 3 (\"b\"): \"1.234\" has a '.' where earlier"},
      {"a\n1,5\n2,5\n", "line 1, column 2: the rows have one field more"},
      {"gene,a\nx,1,5\ny,2,5\n", "line 1, column 3: the rows have one field more"},
      {"Counts\nland\t2001\nx\t3\n", "line 1, column 2: the rows have one field more"},
      {",a\nx,\"1,200.5\"\n", "has separators of thousands"},
      {"1,2\n3,4\n", "line 1, column 1: the line has only numbers, and may be the header"},
      {"0.1,0.5\n3,4\n", "line 1, column 1: the line has only numbers, and may be the header"},
      {"x,5,7\ny,3,4\n", "line 1, column 2: the line has numbers like a row"},
      {",a\nx,1\nTotal,1\n", "line 3, column 1: the last row, \"Total\", may sum up"},
      {",a,b,Total\nx,1,2,3\ny,0,4,4\n", "line 1, column 4: the last column, \"Total\", adds up"},
      {"a b\n1 2\n", "set `delimiter`"},
      {"a,b\n", "a header but no rows"},
      {",a\nx\x81,1\n", "line 2: it is not UTF-8. Set `encoding`"},
      {utf16(u"a,b\n1,2", false) + "x", "it is not UTF-16"},
      {"PK\3\4", "Excel workbook"}};
  for (const auto& each : cases) check_error([&] { read(each.first); }, {"table: ", each.second});

  const std::filesystem::path gzipped = write_gzipped("table", "a,b\n1,2\n3,4\n");
  resize_file(gzipped, file_size(gzipped) - 4);
  check_error([&] { read_matrix(gzipped); }, {"cut short"});
}

const char* const banner = "%%MatrixMarket matrix coordinate integer general\n";
const char* const entries = "% A comment\n3 2 4\n3 2 5\n1 1 1\n2 1 7\n3 2 1\n";

TEST_CASE_FIXTURE(Files, "a 10x folder gives cells by genes from entries in any order") {
  write_gzipped("GSM1_matrix.mtx.gz", std::string(banner) + entries);
  write_gzipped("GSM1_barcodes.tsv.gz", "AA-1\nAC-1\n");
  check_error([&] { read_matrix(path()); }, {"no features.tsv or genes.tsv"});
  write("GSM1_genes.tsv", "E1\tA\r\nE2\tB\r\nE3\tA\r\n");
  const LabelledMatrix matrix = read_matrix(path());
  CHECK(all_rows(matrix.data) == Rows{{1, 7, 0}, {0, 0, 6}});
  CHECK(all_labels(matrix.rows) == Strings{"AA-1", "AC-1"});
  CHECK(all_labels(matrix.columns) == Strings{"A", "B", "A-1"});

  write("GSM1_features.tsv", "E1\tA\tGene Expression\nE2\tB\tPeaks\nE3\tC\tGene Expression\n");
  const LabelledMatrix genes = read_matrix(path() / "GSM1_matrix.mtx.gz", {.labels = "id"});
  CHECK(all_rows(genes.data) == Rows{{1, 0}, {0, 6}});
  CHECK(all_labels(genes.columns) == Strings{"E1", "E3"});

  write("GSM1_features.tsv", "E1\tA\n");
  check_error([&] { read_matrix(path()); }, {"features.tsv: it has 1 lines", "3 rows"});
  write("GSM2_matrix.mtx", "");
  check_error([&] { read_matrix(path()); }, {"GSM1_matrix.mtx.gz, GSM2_matrix.mtx"});
}

TEST_CASE_FIXTURE(Files, "Matrix Market without 10x's lists is read as it is stored") {
  const std::string text = std::string(banner) + entries;
  CHECK(all_rows(read(text).data) == Rows{{1, 0}, {7, 0}, {0, 6}});
  CHECK(all_rows(read(text, {.transpose = true}).data) == Rows{{1, 7, 0}, {0, 0, 6}});
  CHECK(all_rows(read("%%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 2").data) ==
        Rows{{0, 1}});
}

TEST_CASE_FIXTURE(Files, "faulty Matrix Market is refused with the cause and the line") {
  const Cases cases = {{"2 2 2\n1 1 1\n", "line 3: it is cut short, after 1 of 2"},
                       {"2 2 1\n1 1 1\n2 2 2\n", "line 4: it has more than the 1 entries"},
                       {"2 2 1\n0 1 1\n", "line 3: the row is 0"},
                       {"2 2 1\n1 3 1\n", "line 3: the column is 3"},
                       {"2 2 1\n1.5 1 1\n", "line 3: the row is 1.5"},
                       {"2 2 1\n1 1 nan\n", "line 3: expected 3 finite numbers"},
                       {"2 2 1\n1 1 1 1\n", "line 3: expected 3 finite numbers"},
                       {"2 2 1\n1 1 1e39\n", "too large for float32"},
                       {"0 2 0\n", "line 2: the number of rows is 0"},
                       {"", "before the line of sizes"}};
  for (const auto& each : cases) check_error([&] { read(banner + each.first); }, {each.second});
  check_error([&] { read("%%MatrixMarket matrix coordinate complex general\n1 1 0\n"); },
              {"line 1", "complex"});
}

}  // namespace
}  // namespace ppl::io_test
