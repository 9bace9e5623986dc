// While this handler is active, each `input` statement is an argument of the program.
#pragma once

#include <string>

#include "ppl/model.hpp"
#include "runtime/arguments.hpp"

namespace ppl {

class Feeds : public Handler, public Arguments {
 public:
  static std::string described(const std::string& name) { return "input \"" + name + "\""; }
};

}  // namespace ppl
