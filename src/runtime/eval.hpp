#pragma once

#include "compile/compile.hpp"
#include "ppl/eval.hpp"
#include "runtime/arguments.hpp"

namespace ppl {

/// A program that computes `values`, which can then be read as its results.
ProgramGraph program_computing(const Tensors& values, bool repeats);
/// Runs such a program, and reads them.
Tensors results_of(Machine& machine, Job& job, const Arguments& arguments);

}  // namespace ppl
