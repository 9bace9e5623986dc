// Tables in CSV and TSV, as programs and people save them.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <string>

#include "ppl/table.hpp"
#include "tests/io/text_files.hpp"

namespace ppl::io_test {
namespace {

using doctest::Contains;

TEST_CASE_FIXTURE(Files, "however a table is saved, it gives the same columns") {
  const std::string clean = "county,y,ok\nNäs,1.5,TRUE\nCook,NA,FALSE\nNäs,-20,\n";
  const Strings savings = {
      clean,
      "\uFEFFcounty,y,ok\r\nNäs,1.5,True\r\nCook,,False\r\nNäs,-20,NA",
      "county;y;ok\nNäs;1,5;true\nCook;#N/A;false\nNa\u0308s;-20;\n",
      utf16(u"county\ty\tok\r\nNäs\t1.5\tTRUE\r\nCook\t.\tFALSE\r\nNäs\t-20\t\r\n", false),
      std::string("\"county\",\"y\",\"ok\"\n\"Näs\",\"1,5\",\"TRUE\"\n\" Cook ") +
          "\",\"\",\"FALSE\"\n\"Näs\",\"-20\",\"\"\n",
      "\ncounty,y,ok,,\n,,,,\nNäs,1.5,TRUE,,\n\nCook,nan,FALSE,,\nNäs,-20,,,\n,,,,\n",
      "Radon,,\n,,\n" + clean,
      "Radon, 1992\n" + clean,
      "Radon, by county, in 1992\n\n" + clean,
      "# made by a, b, c, d\n" + clean,
      "sep=,\n" + clean};
  for (const std::string& saved : savings) {
    CAPTURE(saved);
    const auto houses = table(saved);
    CHECK(houses->rows() == 3);
    REQUIRE(houses->names() == Strings{"county", "y", "ok"});
    CHECK(spelt(houses->read("county")) == Strings{"Näs", "Cook", "Näs"});
    CHECK(houses->read("county").categories == Strings{"Näs", "Cook"});
    CHECK(spelt(houses->read("y")) == Strings{"#1.5", "NA", "#-20"});
    CHECK(spelt(houses->read("ok")) == Strings{"#1", "#0", "NA"});
  }
  CHECK(read_table(write_gzipped("table", clean))->rows() == 3);
}

TEST_CASE_FIXTURE(Files, "the names of rows are a column without a heading") {
  for (const std::string saved : {",g,y\nr1,a,\nr2,b,2\n", "g\ty\nr1\ta\t\nr2\tb\t2\n",
                                  "\"g\",\"y\"\n\"r1\",\"a\",NA\n\"r2\",\"b\",2\n"}) {
    CAPTURE(saved);
    const auto rows = table(saved);
    REQUIRE(rows->names() == Strings{"", "g", "y"});
    CHECK(spelt(rows->read("")) == Strings{"r1", "r2"});
    CHECK(spelt(rows->read("y")) == Strings{"NA", "#2"});
  }
}

TEST_CASE_FIXTURE(Files, "numbers as labels keep what tells them apart") {
  const auto ids = table("id;x\n007;a\n7,0;a\n7;a\n1,5;a\n1,50;a\n100;a\n.;a\n");
  CHECK(spelt(ids->read_text("id")) == Strings{"007", "7", "7", "1.5", "1.50", "100", "NA"});
}

TEST_CASE_FIXTURE(Files, "among text only the plainest spellings are missing") {
  const auto drugs = table("drug,y\nA,None\nNone,-\nNA,1\n-,null\n,2\nnan,3\n");
  CHECK(spelt(drugs->read("y")) == Strings{"NA", "NA", "#1", "NA", "#2", "#3"});
  CHECK(warnings.text.empty());
  CHECK(spelt(drugs->read("drug")) == Strings{"A", "None", "NA", "-", "NA", "nan"});
  CHECK(warnings.text.c_str() == Contains("line 3, column 1 (drug): \"None\" is read as a label"));
}

TEST_CASE_FIXTURE(Files, "a single column keeps its missing values in their places") {
  CHECK(spelt(table("y\n1\n\"\"\nNA\n4\n\"\"\n\n")->read("y")) ==
        Strings{"#1", "NA", "NA", "#4", "NA"});
  const auto commas = write("commas", "y\n1,5\nNA\n1,25\n");
  check_error([&] { read_table(commas); }, {"set `decimal`"});
  CHECK(spelt(read_table(commas, {.decimal = ","})->read("y")) == Strings{"#1.5", "NA", "#1.25"});
  check_error([&] { table("y\n1\n\n3\n"); }, {"line 3, column 1: the line is blank"});
}

TEST_CASE_FIXTURE(Files,
                  "a mark is a decimal one where that is usual, or its own column shows it") {
  CHECK(spelt(table("x,y\n1,1.250\n")->read("y")) == Strings{"#1.25"});
  CHECK(spelt(table("x\ty\n0.5\t1.250\n")->read("y")) == Strings{"#1.25"});
  CHECK(spelt(table("x;y\n0,5;1,250\n")->read("y")) == Strings{"#1.25"});
  CHECK(spelt(table("x\ty\n1\t1.2500\n1\t2.500\n")->read("y")) == Strings{"#1.25", "#2.5"});
}

TEST_CASE_FIXTURE(Files, "a faulty column fails only when it is read") {
  const Cases cases = {
      {"x,y\n0.5,\"1,250\"\n", "line 2, column 2 (y): the ',' in \"1,250\" may mark decimals or"},
      {"x;y\n0,5;1.250\n", "line 2, column 2 (y): the '.' in \"1.250\" may mark decimals or"},
      {"x;y\n1;0,5\n1;0.5\n", "line 3, column 2 (y): \"0.5\" has a '.' where earlier"},
      {"x;y\n1;5\n\n1;1 250\n", "line 4, column 2 (y): \"1 250\" has separators of thousands"},
      {"x,y,y\n1,2,3\n", "columns 2 and 3 are both headed \"y\""},
      {"x,z\n1,2\n", "no column \"y\""}};
  for (const auto& [saved, message] : cases) {
    const auto faulty = table(saved);
    CHECK_FALSE(faulty->read("x").is_text);
    check_error([&] { faulty->read("y"); }, {"table: ", message});
  }
}

TEST_CASE_FIXTURE(Files, "rows that may not be what they seem are refused, with the place") {
  const Cases cases = {
      {"g,x,y\na,1,2\nb,3\nc,4,5\n", "line 3, column 3: the row ends after 2 of 3 fields"},
      {"g,y\na,1\nb,2,5\nc,3\nd,4\n", "line 3, column 3: the row has 3 fields"},
      {"g,y\na,1,5\nb,2,5\n", "line 1, column 3: the rows have one field more"},
      {"x,y\n1,2\n3,5,4,5\n6,5,7,5\n", "line 3, column 3: the row has 4 fields"},
      {"x,y,\nr1,1,2\nr2,3,4\n", "line 2, column 3: the row has 3 fields"},
      {"1.5,2\n3,4\n", "line 1, column 1: the line has only numbers"},
      {"g,y\na,1\nb,2\nTOTAL:,3\n\n", "line 4, column 1: the last row, \"TOTAL:\""},
      {"g,y\na,1\nb,2\n,\nSource: us,\n", "line 5, column 1: \"Source: us\" may be a note"},
      {"g,y\na,1\ng,y\nb,2\n", "line 3, column 1: the header is repeated"},
      {"x,y\nm,kg\n1,1\n2,2\n", "line 2, column 1: the line has no numbers"},
      {"x,y\n-,-\n1,1\n2,2\n", "line 2, column 1: the line has no numbers"},
      {"g,y\n", "a header but no rows"},
      {"\n\n", "it is empty"}};
  for (const auto& each : cases) check_error([&] { table(each.first); }, {"table: ", each.second});
  CHECK(table("sex,y\nf,1\ntotal,2\nf,3\ntotal,4\n")->rows() == 4);
}

TEST_CASE_FIXTURE(Files, "a place is given by its line, past titles, blank rows and long fields") {
  const auto notes = table("Title\n\ng,y\na,1\n\n\"b\nb\",2\nc,3\nd,4\n");
  Strings places;
  for (int row = 0; row < 4; ++row) places.push_back(notes->location("y", row));
  const auto at = [&](int line) {
    return fmt::format("{}/table: line {}, column 2 (y)", path().string(), line);
  };
  CHECK(places == Strings{at(4), at(6), at(8), at(9)});
}

TEST_CASE_FIXTURE(Files, "a long table does not stay in memory") {
  constexpr int rows = 100'000;
  std::string text = "note,y\n";
  for (int row = 0; row < rows; ++row) text += fmt::format("{:x>120},{}\n", row, row);
  const std::filesystem::path file = write("table", text);
  std::shared_ptr<const Table> notes;
  const HeapUse use = heap_use([&] { notes = read_table(file); });
  CHECK(use.peak_bytes < 9 << 20);
  CHECK(use.kept_bytes < 1 << 16);
  const std::vector<double> y = notes->read("y").values;
  REQUIRE(y.size() == rows);
  int misplaced = 0;
  for (int row = 0; row < rows; ++row) misplaced += y[row] == row ? 0 : 1;
  CHECK(misplaced == 0);
}

}  // namespace
}  // namespace ppl::io_test
