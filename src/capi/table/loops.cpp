// Scans and ODEs. Their states are flat lists, which a binding may nest as its language likes.
#include <fmt/core.h>

#include <algorithm>

#include "capi/table/row.hpp"
#include "traced/tracing.hpp"

namespace ppl::table {
namespace {

Tensors typed_state(Tensors state) {
  std::ranges::transform(state, state.begin(), typed);
  return state;
}

std::vector<Tensors> scanned(const Callback& body, const Tensors& initial,
                             const std::vector<Quantity>& sequences,
                             std::optional<std::int64_t> length, bool reverse,
                             std::int64_t truncate, const std::optional<Plate>& steps) {
  Tensors whole;
  for (const Quantity& sequence : sequences) whole.push_back(sequence.tensor());
  const auto step = [&](const Tensors& carry, const Tensors& slices) {
    std::vector<Quantity> data = sequences;
    for (std::size_t i = 0; i < data.size(); ++i) {
      data[i].values = slices[i];
      data[i].matrix.reset();
      data[i].axes.clear();
    }
    const auto parts = call_back<std::vector<Tensors>>(body, carry, data);
    return ScanResult{parts.at(0), parts.at(1)};
  };
  if (steps && sequences.empty() && !length) length = steps->size();
  if (const auto& tracing = traced::current_tracing(); tracing && (length || !whole.empty()))
    tracing->note_series("scan", length ? *length : whole.front().size(0));
  const auto [carry, outputs] = scan(step, typed_state(initial), whole,
                                     {length, reverse, truncate, steps ? steps->name() : ""});
  return {carry, outputs};
}

OdeMethod ode_method(const std::string& name) {
  using enum OdeMethod;
  const std::map<std::string, OdeMethod> methods{
      {"euler", Euler}, {"rk4", RK4}, {"dopri5", DormandPrince}, {"rosenbrock", Rosenbrock}};
  if (methods.contains(name)) return methods.at(name);
  throw Error(
      fmt::format(R"(the method is "{}", but must be dopri5, rosenbrock, rk4 or euler)", name));
}

SystemDynamics dynamics_of(const Callback& slope) {
  return [slope](const Tensor& t, const Tensors& y) { return call_back<Tensors>(slope, t, y); };
}

}  // namespace

Rows loop_rows() {
  return {
      row("_scan(body, initial, sequences, length, reverse, truncate, plate)",
          "The body takes the carry and the slices, and gives the next carry and the outputs. So "
          "does the scan.",
          scanned),
      row("_while_loop(condition, body, initial, max_steps)",
          "The last carry, and after it whether the condition had ceased to hold.",
          [](const Callback& condition, const Callback& body, const Tensors& initial,
             std::int64_t max_steps) {
            WhileResult result = while_loop(
                [&](const Tensors& carry) { return call_back<Tensor>(condition, carry); },
                [&](const Tensors& carry) { return call_back<Tensors>(body, carry); },
                typed_state(initial), max_steps);
            result.carry.push_back(result.finished);
            return result.carry;
          }),
      row("_odeint(slope, start, times, method, substeps, tolerance, max_steps)",
          "The states at the times, along a new first axis.",
          [](const Callback& slope, const Tensors& start, const Tensor& times,
             const std::string& method, std::int64_t substeps, double tolerance,
             std::int64_t max_steps) {
            return odeint(dynamics_of(slope), typed_state(start), times,
                          {ode_method(method), substeps, tolerance, max_steps});
          }),
      row("_ode_step(slope, t, state, dt, method)", "One fixed step.",
          [](const Callback& slope, const Tensor& t, const Tensors& state, const Tensor& dt,
             const std::string& method) {
            return ode_step(dynamics_of(slope), t, typed_state(state), dt, ode_method(method));
          }),
  };
}

}  // namespace ppl::table
