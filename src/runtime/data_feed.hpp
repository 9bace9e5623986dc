// The variables through which a program sees the minibatches of one `Data`.
#pragma once

#include <span>

#include "ppl/data.hpp"
#include "runtime/machine.hpp"
#include "runtime/shared_read.hpp"

namespace ppl {

class DataFeed {
 public:
  DataFeed(Data data, const Axis& rows);

  const Data& data() const { return data_; }
  const Tensor& value() const { return value_; }
  /// Reads nothing if the job does not use the data.
  void fill(const Job& job, const Inputs& inputs, std::span<const std::int64_t> rows) const;

 private:
  Data data_;
  mutable SharedRead read_;
  Tensor offsets_, columns_, values_;
  Tensor value_;
};

}  // namespace ppl
