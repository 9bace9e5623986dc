#include "io/store/store.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io::store {

void Node::fail(std::string_view cause) const {
  throw Error(fmt::format("{}: {}", location(), cause));
}

std::optional<std::string> Node::text_attribute(const std::string& name) const {
  const std::vector<std::string> texts = text_list_attribute(name);
  return texts.size() == 1 ? std::optional(texts.front()) : std::nullopt;
}

std::int64_t Array::length() const {
  const Extents sizes = shape();
  if (sizes.size() != 1) fail(fmt::format("it should be a list, but has {} axes", sizes.size()));
  return sizes.front();
}

void Array::warn_if_incomplete() const {
  const std::int64_t absent = absent_count();
  if (absent == 0) return;
  warn(
      fmt::format("{}: the chunks of {} of its values are absent, and read as the fill value, "
                  "which is usually 0. If those are not their values, copy or download it again",
                  location(), absent));
}

void Array::fail_as_incomplete(std::string_view remedy) const {
  fail(fmt::format("the chunks of {} of its values are missing; copy or download it again{}",
                   absent_count(), remedy));
}

std::unique_ptr<const Array> Array::field(const std::string& name) const {
  fail(fmt::format("it has no field \"{}\"", name));
}

void Array::check_block(const Hyperslab& block, std::size_t count) const {
  const Extents whole = shape();
  bool inside = block.start.size() == whole.size() && block.shape.size() == whole.size();
  for (std::size_t i = 0; inside && i < whole.size(); ++i) {
    inside = block.start[i] >= 0 && block.shape[i] >= 0 &&  //
             block.shape[i] <= whole[i] - block.start[i];
  }
  if (!inside) {
    fail(fmt::format("a block of shape [{}] at [{}] is not within its shape [{}]",
                     fmt::join(block.shape, ", "), fmt::join(block.start, ", "),
                     fmt::join(whole, ", ")));
  }
  const std::size_t needed =
      std::accumulate(block.shape.begin(), block.shape.end(), std::size_t{1}, std::multiplies<>());
  if (count != needed) {
    fail(fmt::format("a block of shape [{}] takes {} values, not {}", fmt::join(block.shape, ", "),
                     needed, count));
  }
}

}  // namespace ppl::io::store
