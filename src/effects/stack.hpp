// The handlers that are active on this thread.
#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "ppl/model.hpp"

namespace ppl {

/// Outermost first.
std::span<Handler* const> active_handlers();

/// Null if there is none.
template <class Kind>
Kind* innermost_handler() {
  for (Handler* handler : std::views::reverse(active_handlers())) {
    if (auto* found = dynamic_cast<Kind*>(handler)) return found;
  }
  return nullptr;
}

/// A handler that stands for the body of a loop.
class LoopBody : public Handler {};

/// Hides the active handlers until the end of the enclosing block.
class Isolation {
 public:
  Isolation();
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation();

 private:
  std::vector<Handler*> hidden_;
};

using Handlers = std::vector<Handler*>;

/// Those that a site would reach after `handler`.
Handlers handlers_outside(const Handler& handler);
/// Passes a site out through `handlers` until one stops it. Returns those that saw it.
Handlers offer(Site& site, Handlers handlers);
/// Passes a site out through the handlers, completes it, and passes it back in.
Site send(Site site, Handlers handlers);
Site send(Site site);

}  // namespace ppl
