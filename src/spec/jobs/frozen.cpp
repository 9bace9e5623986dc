#include "spec/jobs/frozen.hpp"

#include "spec/jobs/compile.hpp"

namespace ppl::spec {

SVI frozen_fit(const Spec& spec, const Inputs& inputs, const NamedTensors& parameters,
               bool predicts) {
  const Model model =
      translate(spec.statements, inputs, {.checks_rows = false, .predicts = predicts});
  const auto guide = [parameters, fitted = guide_for(spec.fit)](const Trace& prior) {
    substitute([&] { fitted(prior); }, parameters)();
  };
  return {substitute(model, parameters), guide, Adam{}, options_for(spec.fit)};
}

}  // namespace ppl::spec
