#include "ppl/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <ostream>

namespace ppl {
namespace {

/// A field of the kernel's account of this process; negative if there is none.
std::int64_t status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoll(line.substr(field.size())) * 1024;
  }
  return -1;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const MemoryReport::Value& value) {
  const auto after = [](const char* word, const std::string& text) {
    return text.empty() ? text : word + text;
  };
  return out << fmt::format("{:>11}  {:<12}{} {}{}{}{}", format_bytes(value.bytes), value.kind,
                            value.name, value.shape, after(" in ", value.label),
                            after(" from ", value.origin), after(": ", value.reason));
}

std::ostream& operator<<(std::ostream& out, const MemoryReport& report) {
  const auto row = [&](std::string_view name, std::int64_t bytes, std::string_view note = "") {
    out << fmt::format("{:<18}{:>11}{}\n", name, format_bytes(bytes), note);
  };
  row("planned", report.planned_bytes());
  row("  parameters", report.parameters);
  row("  optimizer", report.optimizer);
  row("  constants", report.constants);
  row("  minibatch", report.minibatch);
  row("  scratch", report.scratch);
  if (report.sampler > 0) row("  sampler", report.sampler);
  row("data in memory", report.data);
  if (report.history > 0) row("solver (host)", report.history);
  if (report.context + report.library + report.pinned > 0) {
    row("CUDA context", report.context, "  with any other process on the card");
    row("cuBLAS", report.library);
    row("pinned on the host", report.pinned);
  }
  out << "largest values\n";
  for (const MemoryReport::Value& value : report.largest) out << value << '\n';
  return out;
}

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (size < 1024) return fmt::format("{:.1f} {}", size, unit);
    size /= 1024;
  }
  return fmt::format("{:.1f} TiB", size);
}

std::int64_t resident_bytes() { return std::max<std::int64_t>(status_bytes("VmRSS:"), 0); }

// getrusage is only the fallback, because its peak may be that of the parent before exec.
std::int64_t peak_resident_bytes() {
  if (const std::int64_t peak = status_bytes("VmHWM:"); peak >= 0) return peak;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace ppl
