#include "inference/mcmc/ridges.hpp"

#include "inference/density/improper.hpp"

namespace ppl::mcmc {

std::optional<Index> level_ridge(ChainDensity& density, const Matrix& draws, int most_walks) {
  const SampledModel& model = density.model();
  if (!model.coordinates.may_be_improper) return std::nullopt;
  const Spread spread(density, draws);
  return endless_walk(density.as_function(), density.to_sampler(draws.col(0)), spread.scales,
                      flat_coordinates(model.coordinates, *model.prior, most_walks));
}

}  // namespace ppl::mcmc
