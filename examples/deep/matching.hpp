// A graph network that matches the nodes of two sides: edge-conditioned messages, a GRU, a score
// for each pair, max-product belief propagation, and Sinkhorn's normalisation.
#pragma once

#include <cstdint>
#include <ppl/ppl.hpp>
#include <vector>

namespace deep {

struct Bipartite {
  /// [nodes, channels], and a kind from 0 to 7 for each node.
  ppl::Tensor features, kinds;
  ppl::nn::Edges edges;
  /// The numbers of the nodes on each side.
  ppl::Tensor left, right;
};

/// Nodes 0 to n - 1 face n to 2 n - 1. Every pair is an edge rightwards, and then all again
/// leftwards.
inline Bipartite complete_graph(std::int64_t n) {
  std::vector<std::int64_t> sources(2 * n * n);
  std::vector<std::int64_t> targets(2 * n * n);
  for (std::int64_t pair = 0; pair < n * n; ++pair) {
    sources[pair] = targets[n * n + pair] = pair / n;
    targets[pair] = sources[n * n + pair] = n + pair % n;
  }
  return {.edges = {ppl::tensor(sources, {2 * n * n}), ppl::tensor(targets, {2 * n * n}), {}},
          .left = ppl::arange(n),
          .right = ppl::arange(n) + n};
}

struct Matcher {
  ppl::Tensor embed_nodes(const Bipartite& graph) const {
    using namespace ppl;
    const auto matrices = [&](const Tensor& features) {
      const Tensor h = nn::relu(nn::Linear{"edge0", 1, 2 * hidden}(features));
      return nn::Linear{"edge1", 2 * hidden, channels * channels}(h);
    };
    const nn::EdgeConv pass{"pass", channels, channels, matrices};
    const nn::BatchNorm norm{"norm", channels};
    const nn::GRUCell gru{"gru", channels, channels};
    Tensor h = graph.features + nn::Embedding{"embed", 8, channels}(graph.kinds);
    for (int round = 0; round < rounds; ++round) h = gru(nn::relu(norm(pass(h, graph.edges))), h);
    return h;
  }

  /// [left, right]
  ppl::Tensor score_pairs(const Bipartite& graph) const {
    using namespace ppl;
    const Tensor h = embed_nodes(graph);
    const Shape pairs{graph.left.shape()[0], graph.right.shape()[0], channels};
    Tensor x = concatenate({broadcast_to(expand_dims(take(h, graph.left), 1), pairs),
                            broadcast_to(take(h, graph.right), pairs)},
                           -1);
    x = nn::relu(
        nn::BatchNorm{"norm0", 4 * hidden}(nn::Linear{"score0", 2 * channels, 4 * hidden}(x)));
    x = nn::relu(
        nn::BatchNorm{"norm1", 2 * hidden}(nn::Linear{"score1", 4 * hidden, 2 * hidden}(x)));
    return sum(nn::Linear{"score2", 2 * hidden, 1}(x), -1);
  }

  /// The log probability that each pair is matched.
  ppl::Tensor operator()(const Bipartite& graph) const {
    using namespace ppl;
    const auto best_other = [](const Tensor& m, int axis) {
      const Tensor top = top_k(m, 2, axis).values;
      return where(equal(m, slice(top, axis, 0, 1)), slice(top, axis, 1, 2),
                   slice(top, axis, 0, 1));
    };
    const Tensor w = score_pairs(graph);
    Tensor a = w;
    Tensor b = w;
    for (int round = 0; round < 2; ++round) {
      const Tensor next = w - best_other(b, 0);
      b = w - best_other(a, 1);
      a = next;
    }
    const auto balance = [](const Tensors& m, const Tensors&) {
      return ScanResult{{log_softmax(log_softmax(m[0], 1), 0)}};
    };
    return scan(balance, {b}, {}, {.length = 10}).carry[0];
  }

  /// `partners` has the place on the right of each left node's true match.
  ppl::Tensor loss(const Bipartite& graph, const ppl::Tensor& partners) const {
    return -mean(take_along_axis((*this)(graph), expand_dims(partners, 1), 1));
  }

  std::int64_t channels = 32;
  std::int64_t hidden = 32;
  int rounds = 3;
};

}  // namespace deep
