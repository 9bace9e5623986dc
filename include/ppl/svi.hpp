// Stochastic variational inference, compiled once into a program over one arena.
//
//   SVI svi(model, MeanField{}, Adam{.learning_rate = 0.01});
//   std::cout << svi.memory();  // before anything is allocated
//   svi.run(1000);
//   Tensor loadings = svi.posterior().mean("A");
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ppl/guides.hpp"
#include "ppl/trainer.hpp"

namespace ppl {

/// A site of the model, over its whole plates.
struct SiteInfo {
  std::string name;
  Site::Kind kind = Site::Kind::Latent;
  /// Empty for a param.
  std::string distribution;
  std::vector<std::string> plates;
  Shape shape;
};

/// Elements `begin` to `end - 1` along a site's first axis.
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The guide's moments for a latent, or the value of a model's param, at the fit's current state.
/// Results are constants over the whole plates, in the data's order. It is valid while its SVI is.
class Posterior {
 public:
  Tensor mean(std::string_view site) const;
  Tensor sd(std::string_view site) const;
  /// A part at a time, for sites too large to copy whole.
  Tensor mean(std::string_view site, RowRange rows) const;
  Tensor sd(std::string_view site, RowRange rows) const;

 private:
  friend class SVI;
  explicit Posterior(Fit& fit) : fit_(&fit) {}

  Fit* fit_;
};

/// A `Trainer` whose loss is an estimate of minus the ELBO of all the data.
class SVI : public Trainer {
 public:
  /// The model and the guide may be traced again later, so what they refer to must outlive the fit.
  SVI(Model model, Guide guide, const Optimizer& optimizer, const FitOptions& options = {});
  SVI(Model model, Guide guide, const Adam& adam = {}, const FitOptions& options = {})
      : SVI(std::move(model), std::move(guide), Optimizer(adam), options) {}

  /// The ELBO of all rows with all constants, averaged over `draws` passes. Under MAP it is the log
  /// joint density. Handlers around the call or around steps do not enter it.
  double elbo(int draws = 1);
  Posterior posterior();
  const std::vector<SiteInfo>& sites() const;
};

}  // namespace ppl
