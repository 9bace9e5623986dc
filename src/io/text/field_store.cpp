#include "io/text/field_store.hpp"

#include <span>

namespace ppl::io {
namespace {

constexpr std::int64_t memory_limit = std::int64_t{2} << 20;

}  // namespace

FieldStore::FieldStore(const std::string& file, std::size_t width)
    : band_(width), bands_("the columns of " + file, memory_limit) {}

void FieldStore::add(const Record& row) {
  for (std::size_t column = 0; column < band_.size(); ++column) {
    band_[column] += column < row.quoted.size() && row.quoted[column] ? quoted : plain;
    band_[column] += row[column];
    band_[column] += '\0';
    band_bytes_ += row[column].size() + 2;
  }
  if (band_bytes_ > memory_limit) store_band();
}

void FieldStore::seal() {
  store_band();
  bands_.seal();
}

void FieldStore::store_band() {
  for (std::string& fields : band_) {
    bands_.append(std::span(fields));
    offsets_.push_back(bands_.size());
    fields.clear();
    fields.shrink_to_fit();
  }
  band_bytes_ = 0;
}

std::string FieldStore::read(std::size_t part) const {
  std::string text(offsets_[part + 1] - offsets_[part], '\0');
  bands_.read(offsets_[part], std::span(text));
  return text;
}

}  // namespace ppl::io
