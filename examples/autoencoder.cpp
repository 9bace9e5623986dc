// A variational autoencoder of noisy black-and-white images of a spot. An encoder network is the
// guide, so no row has parameters of its own, and a new image needs no fitting.
#include <cstdint>
#include <ppl/ppl.hpp>

#include "truth.hpp"

using namespace ppl;

namespace {

constexpr std::int64_t side = 8;
constexpr std::int64_t pixels = side * side;
constexpr std::int64_t dimensions = 2;
constexpr std::int64_t width = 32;

/// The truth: the logits of [images, pixels], for spots at these places.
Tensor spots(const Tensor& places) {
  const Tensor grid = (arange(side) - (side - 1) / 2.0) / 2;
  const Tensor squares = square(expand_dims(places, -1) - grid);
  const Tensor apart = expand_dims(take(squares, 0, 1), 2) + expand_dims(take(squares, 1, 1), 1);
  return reshape(6 * exp(-apart / 2) - 3, {places.size(0), pixels});
}

Tensor decode(const Tensor& code) {
  const nn::Linear hidden{"decoder.hidden", dimensions, width};
  return nn::Linear{"decoder.logits", width, pixels}(tanh(hidden(code)));
}

Distribution encode(const Tensor& images) {
  const Tensor hidden = tanh(nn::Linear{"encoder.hidden", pixels, width}(images - 0.5));
  return Normal(nn::Linear{"encoder.loc", width, dimensions}(hidden),
                softplus(nn::Linear{"encoder.scale", width, dimensions}(hidden)));
}

/// [images, codes]: the log likelihood of each image under each row of `logits`.
Tensor log_likelihoods(const Tensor& images, const Tensor& logits) {
  return eval(sum(Bernoulli(Logits{logits}).log_prob(expand_dims(images, 1)), -1));
}

}  // namespace

int main() {
  const Tensor seen_logits = spots(draw("seen places", Normal(0, 1), {4000, dimensions}));
  const Tensor new_logits = spots(draw("new places", Normal(0, 1), {300, dimensions}));
  const Tensor seen = draw("seen", Bernoulli(Logits{seen_logits}), seen_logits.shape());
  const Tensor unseen = draw("unseen", Bernoulli(Logits{new_logits}), new_logits.shape());

  const Plate pixel("pixel", pixels);
  const Plate dimension("dimension", dimensions);
  const auto model = [&] {
    const Plate image("image", seen.size(0), {.batch = 50});
    const Tensor code = sample("code", Normal(0, 1), {image, dimension});
    observe("pixels", Bernoulli(Logits{decode(code)}), image.take(seen), {image, pixel});
  };
  const auto guide = [&] {
    const Plate image("image", seen.size(0), {.batch = 50});
    sample("code", encode(image.take(seen)), {image, dimension});
  };

  constexpr std::int64_t steps = 3000;
  SVI svi(model, guide, Optimizer(Adam{.learning_rate = 0.02}, cosine_decay(steps)),
          {.elbo = {.particles = 4, .importance_weighted = true}});
  svi.run(steps);

  // In two dimensions, draws from the prior are enough to integrate the code out.
  const Tensor codes = draw("codes", Normal(0, 1), {1000, dimensions});
  const Tensors fitted =
      svi.evaluate([&] { return Tensors{decode(codes), decode(encode(unseen).mean())}; });

  Checks checks;
  const Tensor by_truth = log_likelihoods(unseen, spots(codes));
  const Tensor by_fit = log_likelihoods(unseen, fitted[0]);
  checks.expect("nats lost on a new image, against the true model",
                mean(logsumexp(by_truth, 1) - logsumexp(by_fit, 1)), -0.2, 0.6);

  // The posterior mean under the true model is the best that any denoiser can do. The noisy
  // image itself is over four times as far off.
  const Tensor ideal = matmul(softmax(by_truth, 1), sigmoid(spots(codes)));
  const Tensor clean = sigmoid(new_logits);
  checks.expect("error of a denoised new image, over the least possible",
                rms(sigmoid(fitted[1]) - clean) / rms(ideal - clean), 0.9, 2);
  return checks.exit_code();
}
