// A matrix of which each rank has read its own rows alone.
#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "ppl/data.hpp"
#include "ppl/ranks.hpp"

namespace ppl {

/// It stands for the whole matrix. A rank that is asked for another's rows reads them all then.
class SharedRows : public Source {
 public:
  /// All ranks make it together. `own` has their share of `rows`.
  SharedRows(Data own, std::int64_t rows, Ranks& ranks, std::function<Data()> read_all);

  const DataInfo& info() const override { return info_; }
  std::int64_t capacity(std::int64_t batch) const override;
  void read(std::span<const std::int64_t> rows, const RowBuffers& out) const override;
  std::optional<std::int64_t> nonzeros_in(std::span<const std::int64_t> rows) const override;
  void expect(std::span<const std::int64_t> rows) const override;
  std::int64_t resident_bytes() const override { return own_.source().resident_bytes(); }

  RowRange share() const { return share_; }

 private:
  bool owns(std::span<const std::int64_t> rows) const;

  Data own_;
  RowRange share_;
  DataInfo info_;
  std::int64_t longest_row_ = 0;
  std::function<Data()> read_all_;
  mutable std::once_flag has_read_all_;
  mutable std::optional<Data> all_;
};

}  // namespace ppl
