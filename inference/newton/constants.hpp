// Every number that tunes the block Newton fit.
#pragma once

#include <cstdint>

namespace ppl::newton {

/// More params than this that no plate keeps apart are taken for a network, and get gradient steps.
inline constexpr std::int64_t most_border_params = 32;

// Draws.

/// In an epoch of fewer minibatches, the curvature needs both draws of an antithetic pair.
inline constexpr std::int64_t fewest_steps_to_draw_anew = 8;
/// With so many blocks, noise can be scaled to a variance of exactly 1 and still be normal in all
/// but name. The gradient of a scale that they share is then far less noisy.
inline constexpr std::int64_t fewest_blocks_to_standardise = 100;
/// The scale of a prior over so many blocks needs no rate to damp the noise of its gradient.
inline constexpr std::int64_t fewest_blocks_for_full_steps = 100;

// Guards on one round.

/// The variance of an unknown that feeds an exponential grows by at most this much.
inline constexpr double most_variance_growth = 0.25;
/// The scale of any other grows by at most this factor.
inline constexpr double most_scale_growth = 4;
/// A pivot is at least this share of its diagonal element, which is about what float32 resolves.
inline constexpr double least_pivot_share = 1e-6;
/// For an unknown that feeds an exponential it is at least this too, unless the diagonal is less.
inline constexpr double least_exponential_pivot = 0.25;
inline constexpr double tiny_precision = 1e-30;

/// At the start the border waits, for at most so many cycles, while the others find their spread.
inline constexpr std::int64_t most_waiting_cycles = 30;

// Rebasing.

/// The blocks that stand for a group, if its guide is independent within them and if it is tied.
inline constexpr std::int64_t sampled_blocks = 1024;
inline constexpr std::int64_t sampled_tied_blocks = 128;
inline constexpr std::int64_t most_sampled_numbers = 1 << 19;
inline constexpr int moves_of_basis = 15;

/// The longest change of basis once curvature is averaged over rounds, since that average is not
/// mapped along.
inline constexpr double longest_late_rebasing = 0.1;

// The trust region.

/// A move may raise the loss of a minibatch by so many standard deviations.
inline constexpr double trial_margin = 4;
/// The radius doubles if that adds this share to the gain.
inline constexpr double least_share_to_widen = 0.1;
inline constexpr double least_radius = 1e-12;

// The first epoch of a long one.

/// The rows from which the shared unknowns take their first steps.
inline constexpr std::int64_t fewest_rows_in_round = 4096;
/// The further steps that bring a row from its start to where they are by then.
inline constexpr int first_row_steps = 2;

// The schedule.

/// The nats that the fit may leave, which grow with the elements that it has visited. Noise biases
/// a scale that n unknowns share by a part of its standard deviation unless it costs under about
/// the root of n. Later on, the error of each is held to a tenth of its own, and then to a sixth.
inline constexpr double tolerance_per_root = 0.05;
inline constexpr double very_cheap_elements = 1e8;
inline constexpr double tight_tolerance = 0.004;
inline constexpr double cheap_elements = 5e8;
inline constexpr double loose_tolerance = 0.0125;
/// While a fit is cheap, its last stage may gain only this share of the tolerance, and later all.
inline constexpr double cheap_gain_share = 0.2;
/// However small the model, a cycle counts as so many elements.
inline constexpr double least_cycle_work = 3e5;
/// A change of the loss within so many standard errors is taken for noise.
inline constexpr double resolved_errors = 2;
/// A stage's gain over its noise cost, below which the rate halves and above which it doubles.
inline constexpr double gain_to_hold = 0.5;
inline constexpr double gain_to_speed_up = 4;
/// A stage is at least this share of the fit so far, so that a slow drift shows in the end.
inline constexpr double stage_growth = 0.1;
/// A structured guide ties its unknowns once the rate and the noise cost for each are this low.
inline constexpr double rate_to_tie = 0.5;
inline constexpr double noise_cost_to_tie = 0.25;
inline constexpr std::int64_t most_cycles = 3000;
/// Gradient steps take over after so many rounds in a row without a finite loss, or without
/// curvature.
inline constexpr std::int64_t most_void_rounds = 3;
inline constexpr std::int64_t most_flat_rounds = 12;

// The border's marginal posterior.

/// The error that may be left in its means, in standard deviations.
inline constexpr double border_tolerance = 0.15;
inline constexpr std::int64_t fewest_border_draws = 4;
/// Conjugate gradients stop at this residual, relative to the curvature that is left.
inline constexpr double response_tolerance = 1e-4;
inline constexpr std::int64_t most_response_iterations = 200;
/// The least share of its curvature that the border keeps when the variances of the others follow.
inline constexpr double least_response_precision = 1e-4;
/// For an unknown that feeds an exponential.
inline constexpr double longest_marginal_step = 0.5;
/// The full steps that the others then take to catch up.
inline constexpr double settling_steps = 8;
inline constexpr std::int64_t most_corrections = 20;

}  // namespace ppl::newton
