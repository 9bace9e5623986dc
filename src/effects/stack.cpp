#include "effects/stack.hpp"

#include <algorithm>
#include <utility>

#include "effects/site.hpp"

namespace ppl {
namespace {

std::vector<Handler*>& stack() {
  thread_local std::vector<Handler*> handlers;
  return handlers;
}

}  // namespace

std::span<Handler* const> active_handlers() { return stack(); }

Scope::Scope(Handler& handler) {
  handler.enter();
  stack().push_back(&handler);
}

Scope::Scope(std::unique_ptr<Handler> handler) : Scope(*handler) { owned_ = std::move(handler); }

Scope::~Scope() { stack().pop_back(); }

Isolation::Isolation() : hidden_(std::exchange(stack(), {})) {}

Isolation::~Isolation() { stack() = std::move(hidden_); }

Handlers handlers_outside(const Handler& handler) {
  return {stack().begin(), std::ranges::find(stack(), &handler)};
}

Handlers offer(Site& site, Handlers handlers) {
  auto outermost = handlers.end();
  while (outermost != handlers.begin() && !site.stop) (*--outermost)->process(site);
  handlers.erase(handlers.begin(), outermost);
  return handlers;
}

Site send(Site site, Handlers handlers) {
  handlers = offer(site, std::move(handlers));
  complete(site);
  for (Handler* handler : handlers) handler->postprocess(site);
  return site;
}

// A copy of the stack, since a hook may enter scopes of its own.
Site send(Site site) { return send(std::move(site), stack()); }

}  // namespace ppl
