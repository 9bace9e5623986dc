#include "data/labels.hpp"

#include <doctest/doctest.h>

#include "tests/io/support.hpp"

namespace ppl::io_test {
namespace {

TEST_CASE("labels are looked up by position and by name") {
  const Labels labels(Strings{"CD4", "", "β-actin", "CD4"});
  CHECK(labels.size() == 4);
  CHECK_FALSE(labels.is_numbered());
  CHECK(labels[2] == "β-actin");
  CHECK(labels.slice(1, 3) == Strings{"", "β-actin"});
  CHECK(labels.find("CD4") == 0);
  CHECK(labels.find("CD") == std::nullopt);
  check_error([&] { labels[4]; }, {"there are 4"});
}

TEST_CASE("numbered labels count from 1") {
  const Labels labels = Labels::numbered(3);
  CHECK(labels.is_numbered());
  CHECK(all_labels(labels) == Strings{"1", "2", "3"});
  CHECK(labels == Labels(Strings{"1", "2", "3"}));
  CHECK(labels != Labels(Strings{"1", "3", "2"}));
  CHECK(labels != Labels::numbered(4));
}

TEST_CASE("many labels leave memory") {
  Labels labels;
  const HeapUse use = heap_use([&] {
    LabelsBuilder builder;
    for (int i = 0; i < 300'000; ++i) builder.add("AAACCCAAGGAGAGTA-" + std::to_string(i));
    labels = std::move(builder).finish();
  });
  CHECK(use.peak_bytes < 3 << 20);
  CHECK(use.kept_bytes < 4096);
  CHECK(labels[299'999] == "AAACCCAAGGAGAGTA-299999");
  CHECK(labels.find("AAACCCAAGGAGAGTA-123456") == 123'456);
}

TEST_CASE("repeats are numbered, passing over names that are taken") {
  CHECK(make_unique_labels({"a", "b", "a", "a"}) == Labels({"a", "b", "a-1", "a-2"}));
  CHECK(make_unique_labels({"a", "a", "a-1", "a-1"}) == Labels({"a", "a-2", "a-1", "a-1-1"}));
}

}  // namespace
}  // namespace ppl::io_test
