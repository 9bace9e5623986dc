// Latent Dirichlet allocation on word counts, a minibatch of documents at a time. The fitted topics
// then explain documents that the fit has not seen.
#include <cstdint>
#include <ppl/ppl.hpp>

#include "truth.hpp"

using namespace ppl;

namespace {

constexpr std::int64_t topic_count = 5;
constexpr std::int64_t vocabulary = 200;
constexpr std::int64_t words_each = 150;

Distribution topic_prior() { return Dirichlet(full({vocabulary}, 0.2)); }
Distribution share_prior() { return Dirichlet(full({topic_count}, 0.5)); }

/// Each word's topic is summed out by the product of the two matrices.
Model lda(const Data& counts) {
  return [counts] {
    const Plate document("document", counts.rows(), {.batch = 100});
    const Plate topic("topic", topic_count);
    const Plate word("word", vocabulary);
    const Tensor topics = sample("topics", topic_prior(), {topic, word});
    const Tensor shares = sample("shares", share_prior(), {document, topic});
    const Tensor x = document.take(counts);
    observe("counts", Multinomial(sum(x, -1), matmul(shares, topics)), x, {document, word});
  };
}

Data write_documents(const char* name, const Tensor& shares, const Tensor& topics) {
  const Tensor chances = eval(matmul(shares, topics));
  return sparse(name, draw(name, Multinomial(words_each, chances), chances.shape()));
}

/// The total variation between rows: 0 for equal distributions, and 1 for disjoint ones.
Tensor distance(const Tensor& p, const Tensor& q) { return sum(abs(p - q), -1) / 2; }

}  // namespace

int main() {
  const Tensor true_topics = draw("topics", topic_prior(), {topic_count, vocabulary});
  const Tensor seen_shares = draw("seen shares", share_prior(), {1000, topic_count});
  const Tensor new_shares = draw("new shares", share_prior(), {100, topic_count});

  // A document is visited in one step of ten, so its own parameters take longer strides.
  constexpr std::int64_t steps = 2000;
  SVI svi(lda(write_documents("seen", seen_shares, true_topics)), MeanField{},
          Optimizer(Adam{.learning_rate = 0.05}, cosine_decay(steps))
              .with("shares.*", Adam{.learning_rate = 0.2}));
  svi.run(steps);

  Checks checks;
  const Tensor topics = svi.posterior().mean("topics");
  const Tensor order = nearest_rows(true_topics, topics);
  checks.expect("distance of the worst topic from the truth",
                max(distance(take(topics, order), true_topics)), 0, 0.1);

  SVI reader = svi.for_new_rows(lda(write_documents("new", new_shares, true_topics)), {"document"},
                                Optimizer(Adam{.learning_rate = 0.1}, cosine_decay(300)));
  reader.run(300);
  const Tensor shares = take(reader.predictive({.draws = 200}).moments("shares").mean, order, 1);
  checks.expect("mean distance of the new documents' shares", mean(distance(shares, new_shares)), 0,
                0.12);
  return checks.exit_code();
}
