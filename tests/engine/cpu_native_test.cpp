// Generated machine code. `Harness::run` holds each of its results to the interpreter's, exactly.
#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "cpu/generate.hpp"
#include "cpu/native/builder.hpp"
#include "ppl/eval.hpp"
#include "ppl/grad.hpp"
#include "ppl/random.hpp"
#include "ppl/scan.hpp"
#include "tests/engine/harness.hpp"
#include "tests/engine/mappings.hpp"

namespace ppl::test {
namespace {

const Array edge_numbers{0,     -0.0,
                         1,     -1,
                         0.3,   -0.3,
                         2.5,   -3.5,
                         20,    -20,
                         200,   -200,
                         800,   -800,
                         1e-40, 1e-310,
                         3e9,   -3e9,
                         1e19,  inf,
                         -inf,  std::numeric_limits<double>::quiet_NaN()};

Tensors real_ops(const Tensor& x, const Tensor& y) {
  Tensors all{-x,
              abs(x),
              x + y,
              x - y,
              x * y,
              x / y,
              x * y + x,
              maximum(x, y),
              minimum(x, y),
              floor(x),
              sqrt(x),
              exp(x),
              expm1(x),
              log(x),
              log1p(x),
              sigmoid(x),
              tanh(x),
              logaddexp(x, y),
              x < y,
              x <= y,
              equal(x, y),
              sin(x),
              lgamma(x),
              pow(x, y),
              1 / (x * y),
              where(logical_or(x < y, x > 1), x, y),
              cast(logical_and(x<y, x> - 1), x.dtype())};
  for (const DType to : {DType::Bool, DType::Int32, DType::Int64, DType::Float32, DType::Float64})
    all.push_back(cast(x, to));
  return all;
}

TEST_CASE("generated code treats the edges of each op's domain as the interpreter does") {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    Array others = edge_numbers;
    for (int turn = 0; turn < 3; ++turn) {
      Harness h;
      h.run(real_ops(h.input({edge_numbers.size()}, edge_numbers, dtype),
                     h.input({others.size()}, others, dtype)));
      std::ranges::shuffle(others, h.random);
    }
    for (std::size_t i = 0; i < edge_numbers.size(); ++i) {
      INFO("at ", edge_numbers[i], " and ", others[i]);
      Harness h;
      h.run(real_ops(h.input({}, {edge_numbers[i]}, dtype), h.input({}, {others[i]}, dtype)));
    }
  }
}

TEST_CASE("generated code computes with integers of both widths") {
  for (const DType dtype : {DType::Int32, DType::Int64}) {
    for (const std::int64_t size : {1, 3, 7, 21}) {
      Harness h(size);
      const auto whole = [&] { return cast(h.indices({size}, 9) - 4, dtype); };
      const Tensor i = whole() * (dtype == DType::Int64 ? 3'000'000'000 : 1000);
      const Tensor j = whole();
      h.check({-i, abs(i), i * j + i, i - j, maximum(i, j), minimum(i, j), i < j, j <= 0,
               equal(i, j), where(j, i, j), cast(i, DType::Float64), cast(j, DType::Float32),
               cast(j, DType::Int32), cast(j, DType::Int64), cast(j, DType::Bool)},
              0);
    }
  }
}

Tensors row_ops(Harness& h, const Shape& shape, DType dtype) {
  const Tensor x = h.uniform(shape, -1, 1, dtype);
  const Tensor y = h.uniform({shape.back()}, -1, 1, dtype);
  return {x * y + 1,
          sum(exp(x) * y, -1),
          max(x + y, -1),
          sum(x - y),
          sum(x * x, 0),
          sum(cast(x, DType::Float64) / 3, -1),
          where(x < y, cast(x, DType::Float64), 2),
          x * random_normal(Noise::over(shape, 1, dtype))};
}

TEST_CASE("generated loops cover every length, whether it is fixed or set at run time") {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (const std::int64_t size :
         {1, 2, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 27, 32, 35, 49, 64, 128, 250, 1001}) {
      INFO("length ", size);
      Harness h(size);
      const Axis shortened = h.short_axis(size + 3, size);
      for (const Shape& shape :
           {Shape{size}, Shape{shortened}, Shape{3, size}, Shape{2, shortened}})
        h.check(row_ops(h, shape, dtype), 1e-5);

      const Tensor x = h.uniform({size}, -1, 1, dtype);
      const Tensor at = h.indices({size}, 9) - 2;  // Some are out of range, and are clamped.
      const Tensor varying = h.indices({shortened}, 5);
      h.check({take(h.uniform({5}, -1, 1, dtype), at) * x, scatter_add(exp(x), at, 5),
               scatter_add(exp(take(h.uniform({5}, -1, 1, dtype), varying)), varying, 5),
               transpose(h.uniform({size, 2}, -1, 1, dtype)) + x},
              1e-5);
    }
  }
}

TEST_CASE("generated code looks up tables of every size, by indices that are cast from reals") {
  for_each_instruction_set([] {
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      for (const std::int64_t size : {1, 4, 8, 9, 16, 17, 32, 33}) {
        Harness h(size);
        const Tensor table = h.uniform({size}, -1, 1, dtype);
        const auto at = [&](const Tensor& reals) {
          return 2 * take(table, cast(reals, DType::Int64));
        };
        h.check(
            {at(h.uniform({7}, -3, 40, dtype)), at(h.uniform({3, 150}, -3, 40, DType::Float32))},
            1e-6);
        h.run({at(h.input({edge_numbers.size()}, edge_numbers, dtype))});
      }
    }
  });
}

TEST_CASE("a generated loop carries more values than there are registers, and swaps them") {
  Harness h;
  const Tensor rate = h.uniform({}, 0.2, 0.9);
  for (const std::size_t carries : {2, 7, 40}) {
    const auto step = [&](const Tensors& carry, const Tensors& x) {
      Tensors next(carry.begin() + 1, carry.end());
      next.push_back(rate * carry[0] + x[0] * carry[carries / 2]);
      return ScanResult{next, {carry[1] - carry[0]}};
    };
    Tensors start;
    while (start.size() < carries) start.push_back(h.uniform({}));
    const ScanResult path = scan(step, start, {h.uniform({90})});
    Tensors outputs = path.carry;
    outputs.push_back(grad(sum(square(path.outputs[0])), rate));
    h.check(outputs, 1e-12);
  }
}

TEST_CASE("generated code reaches memory more than 2 GiB from its origin") {
  namespace native = cpu::native;
  if (!cpu::can_generate_code()) return;
  struct {
    std::int64_t steps = 3, counter = 0, one = 1;
    std::array<double, 3> terms{1, 20, 300};
    double total = 4000;
  } memory;
  const auto place = [](const auto& x) {
    return native::Place{native::Base::Shared, reinterpret_cast<std::intptr_t>(&x)};
  };
  constexpr std::int64_t far = std::int64_t{1} << 35;
  constexpr native::Type real{DType::Float64};
  const std::int64_t origin = place(memory).at + 2 * far;
  native::Builder builder(origin);
  builder.loop({{1, place(memory.steps)}, place(memory.counter)}, [&] {
    const native::Location term{place(memory.terms) + far,
                                {{place(memory.counter), 8}, {place(memory.one), -far}}};
    const native::Location total{place(memory.total)};
    const native::Value old = builder.load(real, total);
    builder.store(builder.add(native::Opcode::Add, real, old, builder.load(real, term)), total);
  });
  native::Code code;
  const std::size_t entry = code.add(builder.procedure());
  REQUIRE(code.seal());
  code.run(entry, origin, origin);
  CHECK(memory.total == 4321);
  CHECK(memory.counter == 2);
}

struct ExecutablePages {
  int generated = 0;
  int writable = 0;
};

ExecutablePages executable_pages() {
  ExecutablePages found;
  for (const Mapping& mapping : executable_mappings()) {
    found.generated += mapping.is_generated ? 1 : 0;
    found.writable += mapping.is_writable ? 1 : 0;
  }
  return found;
}

/// The pages that exist while a small function does, if it gave the right answer.
std::optional<ExecutablePages> pages_with_a_function() {
  Function f = compile([](const Tensors& x) { return Tensors{sum(x[0] * x[0])}; }, {zeros({3})},
                       {.threads = 1, .device = "cpu"});
  if (constant_element(f({tensor({1, 2, 3})})[0]) != 14) return std::nullopt;
  return executable_pages();
}

TEST_CASE("generated code is never writable, and goes with its program") {
  if (!cpu::can_generate_code()) return;
  const ExecutablePages during = pages_with_a_function().value();
  CHECK(during.generated > 0);
  CHECK(during.writable == 0);
  CHECK(executable_pages().generated == 0);
  const InterpreterOnly guard;
  CHECK(pages_with_a_function().value().generated == 0);
}

/// As systemd's MemoryDenyWriteExecute does.
bool refuse_executable_pages() {
  std::array filter{sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                    sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
                    sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                    sock_filter BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
                    sock_filter BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                    sock_filter BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST_CASE("the interpreter takes over where the system refuses executable memory") {
  if (!cpu::can_generate_code()) return;
  constexpr int cannot_refuse = 77;
  const pid_t child = fork();
  if (child == 0) {
    if (!refuse_executable_pages()) _exit(cannot_refuse);
    const std::optional<ExecutablePages> pages = pages_with_a_function();
    _exit(pages && pages->generated == 0 ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  WARN(WEXITSTATUS(status) != cannot_refuse);
  if (WEXITSTATUS(status) != cannot_refuse) CHECK(WEXITSTATUS(status) == 0);
}

}  // namespace
}  // namespace ppl::test
