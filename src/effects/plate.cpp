#include <fmt/core.h>

#include <algorithm>

#include "effects/minibatches.hpp"
#include "effects/stack.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {

Plate::Plate(std::string name, std::int64_t size, PlateOptions options)
    : name_(std::move(name)),
      size_(size),
      batch_(options.batch == 0 ? size : std::min(options.batch, size)) {
  if (name_.empty()) throw Error("a plate needs a name, by which the model and the guide share it");
  if (size < 1 || options.batch < 0) {
    throw Error(fmt::format("plate \"{}\": its size and batch must be positive, but are {} and {}",
                            name_, size, options.batch));
  }
  if (auto* minibatches = innermost_handler<Minibatches>()) rows_ = minibatches->declare(*this);
  subsampled_ = rows_.defined();
  if (!subsampled_) rows_ = arange(size);
}

Tensor Plate::scale() const {
  const Tensor length = length_of(axis());
  return size_ / (axis().extent ? cast(length, DType::Float64) : length);
}

Tensor Plate::take(const Data& data) const {
  if (data.rows() != size_) {
    throw Error(fmt::format("plate \"{}\" has size {}, but the data \"{}\" have {} rows", name_,
                            size_, data.info().name, data.rows()));
  }
  auto* minibatches = innermost_handler<Minibatches>();
  return minibatches != nullptr ? minibatches->take(*this, data) : data.tensor();
}

Tensor Plate::take(const Tensor& whole, int axis) const {
  axis = checked_axis("take", axis, whole.rank(), whole->origin);
  if (whole.shape()[axis] != Axis(size_)) {
    throw Error(fmt::format("plate \"{}\" has size {}, but axis {} of shape {} does not", name_,
                            size_, axis, to_string(whole.shape())));
  }
  return subsampled_ ? ppl::take(whole, rows_, axis) : whole;
}

void Plate::process(Site& site) {
  const bool takes_plates = site.is_scored() || site.kind == Site::Kind::Deterministic;
  if (!takes_plates || std::ranges::count(site.plates, name_, &Plate::name) > 0) return;
  site.plates.insert(site.plates.begin(), *this);
}

}  // namespace ppl
