#include "spec/jobs/start_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ppl/eval.hpp"
#include "spec/translate.hpp"

namespace ppl::spec {
namespace {

const Statement& declaration_of(const InitEntry& entry, const Spec& spec, const Trace& prior) {
  Names latents;
  for (const Statement& statement : spec.statements) {
    const Site* site = prior.find(statement.subject.text);
    if (site == nullptr || site->kind != Site::Kind::Latent) continue;
    if (site->name == entry.latent) return statement;
    latents.push_back(site->name);
  }
  fail(entry.place, fmt::format("the model has no latent \"{}\"{}", entry.latent,
                                suggestion(entry.latent, latents)));
}

Tensor from_numbers(const InitEntry& entry, const Numbers& numbers, const Site& latent,
                    DType precision) {
  std::vector<std::int64_t> shape;
  shape.reserve(latent.plates.size());
  for (const Plate& plate : latent.plates) shape.push_back(plate.size());
  if (!numbers.shape.empty() && numbers.shape != shape) {
    fail(entry.place,
         fmt::format("\"{}\" has shape [{}], not [{}]; give that or one number", entry.latent,
                     fmt::join(shape, ", "), fmt::join(numbers.shape, ", ")));
  }
  return to_tensor(numbers, precision);
}

/// The model's own rules align the data: they are what `param latent[plates] = data` starts at.
Tensor from_data(const InitEntry& entry, Statement statement, Inputs inputs) {
  statement.kind = Statement::Kind::Param;
  statement.subject.place = entry.place;
  statement.value = {.kind = Expr::Kind::Name, .place = entry.place, .text = entry.text};
  for (PlateInfo& plate : inputs.plates) plate.batch = 0;
  const Trace start = trace(translate({std::move(statement)}, std::move(inputs)));
  return eval(start.at(entry.latent).value);
}

}  // namespace

NamedTensors start_values(const Spec& spec, const Inputs& inputs) {
  if (spec.fit.init.empty()) return {};
  const Trace prior = trace(seed(translate(spec.statements, inputs), 0));
  NamedTensors values;
  for (const InitEntry& entry : spec.fit.init) {
    const Statement& statement = declaration_of(entry, spec, prior);
    values[entry.latent] = entry.numbers ? from_numbers(entry, *entry.numbers,
                                                        prior.at(entry.latent), inputs.precision)
                                         : from_data(entry, statement, inputs);
  }
  return values;
}

}  // namespace ppl::spec
