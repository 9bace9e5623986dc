// The ppl program: runs a job, says how it went, and turns the outcome into an exit status.
#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <filesystem>
#include <iostream>
#include <new>

#include "cli/arguments.hpp"
#include "cli/devices.hpp"
#include "cli/inspect.hpp"
#include "cli/terminal.hpp"
#include "io/matrix.hpp"
#include "spec/jobs/fit.hpp"
#include "spec/jobs/json.hpp"
#include "spec/jobs/plan.hpp"
#include "spec/jobs/simulate.hpp"

namespace ppl::cli {
namespace {

enum class Exit : std::uint8_t { Done = 0, WrongInput = 2, Failed = 3, Interrupted = 130 };

Exit fit(const spec::Spec& spec, const Request& request) {
  spec::FitRecord record;
  {
    Terminal terminal;
    record = spec::fit(spec, {request.out, request.force}, terminal);
  }
  const bool interrupted = record.status == spec::Status::Interrupted;
  std::cout << fmt::format(
      "{} {} steps ({:.3g} ms each) on {}; convergence is not checked.\n"
      "ELBO     {:.8g}\n"
      "Memory   {} planned, {} resident at the peak\n"
      "Results  summary.csv, moments.h5 and run.json in {}\n",
      interrupted ? "Interrupted after" : "Ran", record.steps, record.step_ms, record.device,
      record.elbo, format_bytes(record.planned_bytes), format_bytes(record.peak_rss_bytes),
      request.out);
  return interrupted ? Exit::Interrupted : Exit::Done;
}

Exit plan(const spec::Spec& spec, const Request& request) {
  const spec::Plan plan = spec::plan(spec);
  if (request.json) {
    std::cout << spec::to_json(plan);
  } else {
    std::cout << plan;
  }
  return Exit::Done;
}

Exit simulate(const spec::Spec& spec, const Request& request) {
  Terminal terminal;
  const spec::Names files = spec::simulate(spec, {request.out, request.force}, terminal);
  if (files.empty()) {
    std::cerr << "Interrupted; nothing was written.\n";
    return Exit::Interrupted;
  }
  const std::filesystem::path folder = request.out;
  std::cout << fmt::format("Wrote {} in {}. To fit them:\n  ppl fit {} --out {}\n",
                           spec::listed(files), request.out, (folder / "spec.toml").string(),
                           (folder / "fit").string());
  return Exit::Done;
}

Exit inspect(const Request& request) {
  const io::Matrix matrix = io::read_matrix(request.file, request.options);
  std::cout << (request.json ? describe_in_json(matrix) : describe(matrix));
  return Exit::Done;
}

Exit devices(const Request& request) {
  if (request.check) return check_devices(std::cout) ? Exit::Done : Exit::Failed;
  print_devices(std::cout);
  return Exit::Done;
}

Exit run(const Request& request) {
  const auto spec = [&] { return spec::load_spec(request.spec, request.overrides); };
  switch (request.command) {
    case Request::Command::Fit: return fit(spec(), request);
    case Request::Command::Plan: return plan(spec(), request);
    case Request::Command::Simulate: return simulate(spec(), request);
    case Request::Command::Inspect: return inspect(request);
    case Request::Command::Devices: return devices(request);
  }
  return Exit::WrongInput;
}

Exit report(const char* message, Exit status) {
  std::cerr << "error: " << message << '\n';
  return status;
}

Exit run(int argc, const char* const* argv) {
  try {
    const std::optional<Request> request = parse_arguments(argc, argv);
    const Exit status = request ? run(*request) : Exit::Done;
    if (!std::cout.flush()) throw Error("cannot write to standard output");
    return status;
  } catch (const FitError& error) {
    return report(error.what(), Exit::Failed);
  } catch (const Error& error) {
    return report(error.what(), Exit::WrongInput);
  } catch (const std::bad_alloc&) {
    return report("out of memory; see what the fit needs with ppl plan", Exit::Failed);
  } catch (const std::exception& error) {
    return report(error.what(), Exit::Failed);
  }
}

}  // namespace
}  // namespace ppl::cli

int main(int argc, char** argv) { return static_cast<int>(ppl::cli::run(argc, argv)); }
