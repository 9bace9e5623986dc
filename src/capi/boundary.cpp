#include "capi/boundary.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

#include "ppl/error.hpp"
#include "ppl/version.hpp"

struct ppl_error : ppl::capi::Handle<ppl::capi::Tag::Error> {
  std::string message;
};

namespace ppl::capi {

ppl_status report_exception(ppl_error** error) noexcept {
  const auto report = [&](ppl_status status, const char* message) {
    try {
      if (error != nullptr) *error = new ppl_error{{}, message};
      return status;
    } catch (const std::bad_alloc&) {
      return ppl_status{PPL_NO_MEMORY};
    }
  };
  try {
    throw;
  } catch (const BadArgument& fault) {
    return report(PPL_BAD_ARGUMENT, fault.what());
  } catch (const Cancelled& fault) {
    return report(PPL_CANCELLED, fault.what());
  } catch (const DivergenceError& fault) {
    return report(PPL_DIVERGED, fault.what());
  } catch (const BudgetError& fault) {
    return report(PPL_NO_MEMORY, fault.what());
  } catch (const FitError& fault) {
    return report(PPL_FAILED, fault.what());
  } catch (const Error& fault) {
    return report(PPL_BAD_INPUT, fault.what());
  } catch (const std::bad_alloc&) {
    return report(PPL_NO_MEMORY, "out of memory");
  } catch (const std::exception& fault) {
    return report(PPL_FAILED, fault.what());
  } catch (...) {
    return report(PPL_FAILED, "a callback threw an exception");
  }
}

void require_range(std::int64_t value, std::int64_t least, std::int64_t most, const char* name) {
  if (value >= least && value <= most) return;
  throw BadArgument(fmt::format("`{}` is {}, but must be from {} to {}", name, value, least, most));
}

std::vector<std::string> texts(const char* const* list, std::int64_t count, const char* name) {
  std::vector<std::string> copies;
  for (std::int64_t i = 0; i < count; ++i) {
    if (list[i] == nullptr) throw BadArgument(fmt::format("`{}[{}]` is NULL", name, i));
    copies.emplace_back(list[i]);
  }
  return copies;
}

char* new_text(const std::string& text) {
  char* copy = strdup(text.c_str());
  if (copy == nullptr) throw std::bad_alloc();
  return copy;
}

}  // namespace ppl::capi

std::int32_t ppl_abi_version() { return PPL_ABI_VERSION; }

const char* ppl_version() {
  return ppl::version.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
}

const char* ppl_error_message(const ppl_error* error) {
  return ppl::capi::is_handle(error) ? error->message.c_str() : "";
}

void ppl_error_free(ppl_error* error) { ppl::capi::release(error); }

void ppl_text_free(char* text) { std::free(text); }
