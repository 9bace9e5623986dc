#include "ppl/random.hpp"

#include <fmt/core.h>

#include "graph/draws.hpp"
#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

std::uint64_t mix(std::uint64_t key, std::uint64_t value) {
  const draws::Words words = draws::philox(key, value, ~std::uint64_t{0});
  return std::uint64_t{words.a} << 32 | words.b;
}

Tensor draw(Fn fn, const Noise& noise, const Tensor& parameter = {}) {
  if (!is_real(noise.dtype) || is_real(noise.places.dtype()) || is_real(noise.stream.dtype()) ||
      noise.stream.rank() != 0) {
    throw Error("Noise needs a real dtype, integer places, and one integer as its stream");
  }
  Tensors inputs{cast(noise.stream, DType::Int64), cast(noise.places, DType::Int64)};
  if (parameter.defined()) {
    inputs.push_back(broadcast_to(cast(parameter, noise.dtype), noise.places.shape()));
  }
  return make_node(Op::Elementwise, noise.dtype, noise.places.shape(), std::move(inputs),
                   {.fn = fn, .key = noise.key});
}

}  // namespace

Noise Noise::over(const Shape& shape, std::uint64_t seed, DType dtype) {
  const int rank = static_cast<int>(shape.size());
  Tensor places = scalar(0, DType::Int64);
  for (int axis = 0; axis < rank; ++axis) {
    places = places * shape[axis].size + along_axis(arange(shape[axis]), axis, rank);
  }
  return {.key = mix(seed, 0), .places = places, .dtype = dtype};
}

Noise Noise::fork(std::string_view name) const {
  Noise forked = *this;
  forked.key = mix(key, name.size());
  for (const char letter : name) forked.key = mix(forked.key, static_cast<unsigned char>(letter));
  return forked;
}

Tensor random_uniform(const Noise& noise) { return draw(Fn::Uniform, noise); }

Tensor random_normal(const Noise& noise) { return draw(Fn::Normal, noise); }

Tensor random_poisson(const Noise& noise, const Operand& rate) {
  return draw(Fn::Poisson, noise, rate);
}

Tensor random_binomial(const Noise& noise, const Operand& count, const Operand& probability) {
  const Shape& shape = noise.places.shape();
  const auto wide = [&](const Tensor& x) { return broadcast_to(cast(x, DType::Float64), shape); };
  const Tensor seed =
      0x1p46 * wide(random_uniform(noise)) + 0x1p23 * wide(random_uniform(noise.fork("low bits")));
  return cast(make_node(Op::Elementwise, DType::Float64, shape,
                        {seed, wide(count), wide(probability)}, {.fn = Fn::Binomial}),
              noise.dtype);
}

Tensor random_log_gamma(const Noise& noise, const Operand& concentration) {
  return draw(Fn::LogGamma, noise, concentration);
}

}  // namespace ppl
