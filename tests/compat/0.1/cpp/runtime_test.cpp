// Evaluation, devices, memory reports, errors and warnings.
#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "ppl/devices.hpp"
#include "ppl/error.hpp"
#include "ppl/eval.hpp"
#include "ppl/label.hpp"
#include "ppl/log.hpp"
#include "ppl/memory.hpp"
#include "ppl/profile.hpp"
#include "ppl/version.hpp"
#include "support.hpp"

namespace compat {
namespace {

static_assert(std::is_base_of_v<std::runtime_error, Error>);
static_assert(std::is_base_of_v<Error, FitError>);
static_assert(std::is_base_of_v<FitError, BudgetError>);
static_assert(std::is_base_of_v<FitError, DivergenceError>);
static_assert(std::ranges::count(version, '.') >= 2);

Tensors sum_of_squares(const Tensors& x) { return {sum(square(x[0]))}; }

Tensor labelled_loss() {
  const Tensor w = param("w", ones({1000}));
  const Label outer("outer");
  const Label inner("inner", std::source_location::current());
  return sum(exp(w));
}

TEST_CASE("evaluating and printing") {
  const Tensor x = tensor({1, 2, 3});
  const DeviceOptions options{.threads = 1, .device = "cpu", .memory = 1 << 20};
  CHECK(to_vector(eval(2 * x)) == Doubles{2, 4, 6});
  CHECK(item(eval(Tensors{sum(x), max(x)}).at(1)) == 3);
  CHECK(item(eval(Tensors{sum(x)}, options).at(0)) == 6);
  CHECK(printed(x) == "[1, 2, 3]");
  CHECK_THROWS_AS(item(x), Error);
  CHECK(DeviceOptions{}.threads == 0);
  CHECK(DeviceOptions{}.device == "auto");
  CHECK(DeviceOptions{}.memory == 0);
}

TEST_CASE("compiled functions") {
  const Function::Body body = sum_of_squares;
  Function varying = compile(body, {zeros({up_to(4)})});
  expect(varying({tensor({3, 4})}).at(0), {25});
  expect(varying({tensor({1, 2, 2})}).at(0), {9});
  CHECK(varying.memory().planned_bytes() >= 4 * 4);
  CHECK(!varying.listing().empty());

  Function moved = std::move(varying);
  expect(moved({tensor({2})}).at(0), {4});
  moved = Function(body, {zeros({2})}, {.device = "cpu"});
  expect(moved({tensor({1, 2})}).at(0), {5});
  CHECK_THROWS_AS(moved({tensor({2})}), Error);
}

TEST_CASE("a budget that is too small names one that works") {
  std::int64_t smallest = 0;
  try {
    compile(sum_of_squares, {zeros({1000})}, {.device = "cpu", .memory = 64});
  } catch (const BudgetError& error) {
    smallest = error.smallest_budget();
  }
  REQUIRE(smallest >= 4000);
  const Function f =
      compile(sum_of_squares, {zeros({1000})}, {.device = "cpu", .memory = smallest});
  CHECK(f.memory().planned_bytes() <= smallest);
}

TEST_CASE("errors carry their messages") {
  CHECK(std::string(Error("a").what()) == "a");
  CHECK(std::string(FitError("b").what()) == "b");
  CHECK(std::string(DivergenceError("c").what()) == "c");
  CHECK(std::string(BudgetError("d", 7).what()) == "d");
  CHECK(BudgetError("d", 7).smallest_budget() == 7);
}

TEST_CASE("devices") {
  const std::vector<DeviceInfo> devices = list_devices();
  const auto cpu = std::ranges::find(devices, "cpu", &DeviceInfo::name);
  REQUIRE(cpu != devices.end());
  const DeviceInfo copy{
      .name = cpu->name, .description = cpu->description, .problem = cpu->problem};
  CHECK(!copy.description.empty());
  CHECK(copy.problem.empty());
  CHECK(check_device("cpu").agrees());
  CHECK(DeviceCheck{}.difference == 0);
  CHECK(DeviceCheck{.difference = 1e-4}.agrees());
  CHECK(!DeviceCheck{.difference = 2e-4}.agrees());
}

TEST_CASE("memory reports") {
  const MemoryReport::Value value{.name = "NAME",
                                  .label = "LABEL",
                                  .kind = "KIND",
                                  .shape = "SHAPE",
                                  .reason = "REASON",
                                  .origin = "ORIGIN",
                                  .bytes = 812};
  for (const char* part : {"NAME", "LABEL", "KIND", "SHAPE", "REASON", "ORIGIN", "812 B"}) {
    CHECK(mentions(printed(value), part));
  }
  const MemoryReport report{.parameters = 1,
                            .optimizer = 2,
                            .constants = 4,
                            .minibatch = 8,
                            .scratch = 16,
                            .data = 32,
                            .history = 64,
                            .context = 128,
                            .library = 256,
                            .pinned = 512,
                            .largest = {value}};
  CHECK(report.planned_bytes() == 31);
  CHECK(MemoryReport{}.planned_bytes() == 0);
  CHECK(mentions(printed(report), "31 B"));
  CHECK(mentions(printed(report), "NAME"));

  CHECK(format_bytes(812) == "812 B");
  CHECK(format_bytes(1536) == "1.5 KiB");
  CHECK(format_bytes(5 << 19) == "2.5 MiB");
  CHECK(resident_bytes() > 1 << 20);
  CHECK(peak_resident_bytes() > 1 << 20);
}

TEST_CASE("profiles and labels") {
  Trainer trainer(labelled_loss, Adam{}, {.device = "cpu", .profile = true});
  trainer.run(3);
  const Profile measured = trainer.profile();
  CHECK(measured.steps > 0);
  CHECK(measured.running_seconds > 0);
  const auto labelled = std::ranges::find_if(measured.kernels, [](const Profile::Kernel& kernel) {
    return std::ranges::count(kernel.sites, "outer/inner") > 0 && kernel.exps > 0;
  });
  REQUIRE(labelled != measured.kernels.end());
  CHECK(labelled->phase == "gradient");
  CHECK(labelled->bytes >= 4000);

  const Profile::Kernel kernel{.phase = "commit",
                               .work = "WORK",
                               .sites = {"SITE"},
                               .calls = 1,
                               .workers = 1,
                               .seconds = 0.5,
                               .bytes = 8,
                               .flops = 2,
                               .exps = 0};
  const Profile made{.steps = 1, .reading_seconds = 0.1, .running_seconds = 1, .kernels = {kernel}};
  CHECK(mentions(printed(made), "WORK"));
  CHECK(mentions(printed(made), "SITE"));
}

TEST_CASE("warnings") {
  Strings of_process, of_thread;
  const WarningSink sink = [&](std::string_view text) { of_process.emplace_back(text); };
  redirect_warnings(sink);
  warn("first");
  {
    const ThreadWarnings mine([&](std::string_view text) { of_thread.emplace_back(text); });
    warn("second");
  }
  warn("third");
  redirect_warnings({});
  CHECK(of_process == Strings{"first", "third"});
  CHECK(of_thread == Strings{"second"});
}

}  // namespace
}  // namespace compat
