// One run of a function of another language: what its statements need to know about the fit, and
// what they tell of the model beyond its sites.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "traced/quantity.hpp"

namespace ppl::traced {

struct PlateNote {
  std::string name;
  std::int64_t size = 0;
  std::int64_t batch = 0;
  /// The plate of the data that it lies along, if any is known.
  std::string along{};
  /// Those that the function gave it.
  std::optional<Labels> labels{};
};

/// What a plate with new rows is called, so that it differs from the one that was fitted.
inline std::string new_rows_of(const std::string& plate) { return plate + " (new)"; }

/// A step of the function that takes in all the elements along some axis.
struct Aggregate {
  /// The lengths of those axes.
  std::set<std::int64_t> lengths;
  /// For a statistic of data, such as a mean, which new rows can take from the fitted ones.
  std::optional<Quantity> statistic{};
};

struct Tracing {
  /// An aggregate's name, as in "mean at model.py:12", and how many of that name came before it.
  using Occurrence = std::pair<std::string, int>;

  /// Notes the plate, and makes it as the fit wants it.
  Plate declare(PlateNote plate);
  /// Notes that a plate lies along one of the data's, unless it is known to lie along another.
  void tie(const Plate& plate, const std::string& data_plate);
  /// Null if the data have no such plate, and no column of text by that name.
  const Labels* known_labels(const std::string& name) const;
  /// Where the labels stand in the plate of that size that has them. Nothing if no plate has any of
  /// them, or if they stand in their own order.
  std::optional<std::vector<std::int64_t>> positions_of(const Labels& labels,
                                                        std::int64_t size) const;
  void note_minibatch(const Plate& plate, const Tensor& part);
  /// Notes that `function` made `result` from data of that shape. Returns the statistic of the fit
  /// in its place, if there is one.
  std::optional<Quantity> note_statistic(const std::string& function, const Shape& data,
                                         const Quantity& result);
  /// Notes what else may take in a whole axis of that length, such as a running total or a scan.
  void note_series(const std::string& function, std::int64_t length);

  // Given by the fit.
  /// Nothing outside a fit, where no precision is imposed.
  std::optional<DType> precision{};
  std::vector<Dimension> known{};
  /// By the name of a plate of the function or of the data. They overrule the function's own.
  std::map<std::string, std::int64_t> batches{};
  std::set<std::string> with_new_rows{};
  /// By the keys of `aggregates`.
  std::map<Occurrence, Quantity> fitted_statistics{};

  // Found as the function runs.
  std::vector<PlateNote> plates{};
  /// For each observation of text: the labels of its classes.
  std::map<std::string, Labels> classes{};
  /// The observations for which the data have no values at all.
  std::set<std::string> unobserved{};
  /// For each plate with a batch: what the function took of its minibatch.
  std::map<std::string, Tensors> minibatches{};
  /// The plates by whose scale the function may weigh its sites itself.
  std::set<std::string> scaled_by_hand{};
  std::map<Occurrence, Aggregate> aggregates{};
  /// Whether rounding a constant to float32 erased its variation.
  bool is_blurred = false;
};

/// That of this thread, or null.
const std::shared_ptr<Tracing>& current_tracing();

/// Makes a tracing the current one until the end of the enclosing block.
class WithinTracing {
 public:
  explicit WithinTracing(std::shared_ptr<Tracing> tracing);
  WithinTracing(const WithinTracing&) = delete;
  WithinTracing& operator=(const WithinTracing&) = delete;
  ~WithinTracing();

 private:
  std::shared_ptr<Tracing> outer_;
};

}  // namespace ppl::traced
