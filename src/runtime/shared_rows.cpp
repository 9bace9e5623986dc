#include "runtime/shared_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ppl/error.hpp"
#include "runtime/collectives.hpp"

namespace ppl {
namespace {

/// Valid until this thread's next call.
std::span<const std::int64_t> counted_from(std::int64_t first, std::span<const std::int64_t> rows) {
  thread_local std::vector<std::int64_t> own;
  own.resize(rows.size());
  std::ranges::transform(rows, own.begin(), [&](std::int64_t row) { return row - first; });
  return own;
}

}  // namespace

SharedRows::SharedRows(Data own, std::int64_t rows, Ranks& ranks, std::function<Data()> read_all)
    : own_(std::move(own)),
      share_(ranks.share_of(rows)),
      info_(own_.info()),
      read_all_(std::move(read_all)) {
  for (const std::int64_t size : {rows, info_.columns, static_cast<std::int64_t>(info_.layout)}) {
    if (std::ranges::count(from_each(ranks, double(size)), double(size)) == ranks.size()) continue;
    throw Error(fmt::format(R"(the ranks have read different data as "{}")", info_.name));
  }
  info_.rows = rows;
  info_.nonzeros = static_cast<std::int64_t>(total(ranks, double(info_.nonzeros)));
  info_.sum = total(ranks, info_.sum);
  info_.min = std::ranges::min(from_each(ranks, info_.min));
  info_.max = std::ranges::max(from_each(ranks, info_.max));
  info_.whole_numbers = !on_any(ranks, !info_.whole_numbers);
  longest_row_ = static_cast<std::int64_t>(
      std::ranges::max(from_each(ranks, double(own_.source().capacity(1)))));
}

std::int64_t SharedRows::capacity(std::int64_t batch) const {
  return std::min(batch * longest_row_, info_.nonzeros);
}

bool SharedRows::owns(std::span<const std::int64_t> rows) const {
  return std::ranges::all_of(
      rows, [&](std::int64_t row) { return share_.begin <= row && row < share_.end; });
}

void SharedRows::read(std::span<const std::int64_t> rows, const RowBuffers& out) const {
  if (owns(rows)) return own_.source().read(counted_from(share_.begin, rows), out);
  std::call_once(has_read_all_, [&] { all_ = read_all_(); });
  all_->source().read(rows, out);
}

std::optional<std::int64_t> SharedRows::nonzeros_in(std::span<const std::int64_t> rows) const {
  if (!owns(rows)) return std::nullopt;
  return own_.source().nonzeros_in(counted_from(share_.begin, rows));
}

void SharedRows::expect(std::span<const std::int64_t> rows) const {
  if (owns(rows)) own_.source().expect(counted_from(share_.begin, rows));
}

}  // namespace ppl
