// A posterior predictive check: the same test statistics of an observed site's data, and of new
// draws of it. They are reduced inside the compiled program, so a draw of a large matrix is never
// held.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "inference/posterior/source.hpp"

namespace ppl {

/// Of the elements that are not masked.
struct TestStatistics {
  double count = 0;
  double mean = 0;
  double sd = 0;
  double least = std::numeric_limits<double>::infinity();
  double largest = -std::numeric_limits<double>::infinity();
  double zeros = 0;
  /// The count in each bin. The outer bins also hold all that lies beyond them.
  std::vector<double> histogram{};
};

/// It takes up to 120,000 elements, from minibatches whose rows lie all through the data; or one
/// minibatch, if that is larger. The source must outlive it.
class PredictiveCheck {
 public:
  PredictiveCheck(DrawSource& source, std::string_view site);

  /// Whether some rows are left out.
  bool is_partial() const { return is_partial_; }
  /// Enough to choose bins by. Its sd may have lost digits, and it has no histogram.
  const TestStatistics& data() const { return data_; }

  // Each bin is given by its lower edge, and the edges increase.
  TestStatistics data(std::span<const double> bins);
  /// Up to 40 draws, and only one of a large site.
  std::vector<TestStatistics> replicates(std::span<const double> bins);

 private:
  std::vector<TestStatistics> measure(const Tensor& value, std::span<const double> bins, int draws);
  void select_rows(std::int64_t minibatch);

  DrawSource* source_;
  const Site* site_;
  /// How many minibatches are taken of the site's first subsampled plate, and their elements.
  std::int64_t minibatches_ = 1;
  /// The rows that are checked in each minibatch of the first plate that has a batch.
  std::int64_t rows_ = 0;
  std::int64_t elements_ = 1;
  bool is_partial_ = false;
  TestStatistics data_;
};

}  // namespace ppl
