#include "tests/engine/harness.hpp"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cpu/generate.hpp"
#include "gpu/grids/card.hpp"
#include "graph/shapes.hpp"
#include "ppl/grad.hpp"
#include "runtime/devices.hpp"
#include "runtime/eval.hpp"
#include "runtime/machine.hpp"
#include "tests/support/device.hpp"

namespace ppl::test {
namespace {

/// A NaN in either precision, and -1 as an integer.
constexpr std::byte poison{0xFF};

std::vector<std::byte> contents(Arena& arena) {
  std::vector<std::byte> bytes(arena.size());
  arena.read(0, bytes);
  return bytes;
}

void check_guards(const std::vector<std::byte>& before, std::vector<std::byte> after,
                  const Machine& machine, const Job& job) {
  const auto excuse = [&](std::int64_t offset, std::int64_t bytes) {
    std::copy_n(before.begin() + offset, bytes, after.begin() + offset);
  };
  const Program& program = job.compiled.main;
  std::vector<int> copies(program.buffers.size(), 1);
  for (const TileLoop* loop : stages_of<TileLoop>(program)) {
    for (const BufferId local : loop->locals) copies[local] = loop->workers;
  }
  excuse(0, machine.memory().minibatch);
  excuse(job.placement.scratch, program.workspace_bytes * program.workers + program.library_bytes);
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    for (int worker = 0; worker < copies[i] && buffer.is_in_scratch(); ++worker) {
      excuse(job.placement.offsets[i] + worker * buffer.worker_stride, bytes_of(buffer.value));
    }
  }
  CHECK_MESSAGE((before == after), "a write fell outside every buffer");
}

}  // namespace

Target usual_target() { return open_device(on_device({.threads = 2}))->target(); }

Target tiny_tiles() {
  Target target = usual_target();
  if (device_name() == "cpu") {
    target.workers = 3;
  } else {
    target.arrange = gpu::target_for({.multiprocessors = 2, .tuning = {.slowdown = 300}}).arrange;
    target.least_tile_bytes = 256;
  }
  target.tile_threshold = 24;
  target.work_per_worker = 16;
  target.tile_bytes = 256;
  target.keep_bytes = 512;
  return target;
}

void for_each_instruction_set(const std::function<void()>& body) {
  if (device_name() != "cpu") {
    body();
    return;
  }
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    const std::int64_t target = left & -left;
    INFO("instruction set ", std::string(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(left);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

InterpreterOnly::InterpreterOnly() { setenv("PPL_INTERPRET", "1", 1); }
InterpreterOnly::~InterpreterOnly() { unsetenv("PPL_INTERPRET"); }

void check_close(const Array& got, const Array& expected, double tolerance, double floor) {
  REQUIRE(got.size() == expected.size());
  for (const double value : expected) {
    if (std::isfinite(value)) floor = std::max(floor, std::abs(value));
  }
  const auto agree = [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * floor;
  };
  const auto [wrong, right] = std::ranges::mismatch(got, expected, agree);
  const bool all_agree = wrong == got.end();
  CHECK_MESSAGE(all_agree, "element ", wrong - got.begin(), " is ", all_agree ? 0 : *wrong,
                ", not ", all_agree ? 0 : *right);
}

Shape Harness::actual(Shape shape) const {
  for (Axis& axis : shape) {
    if (axis.extent) axis = std::llround(values_.at(axis.extent.get()).front());
  }
  return shape;
}

std::vector<std::int64_t> Harness::positions(const Shape& shape) const {
  std::vector<std::int64_t> found{0};
  const Shape lengths = actual(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t outer : found) {
      for (std::int64_t i = 0; i < lengths[axis].size; ++i)
        longer.push_back(outer * shape[axis].size + i);
    }
    found = std::move(longer);
  }
  return found;
}

Tensor Harness::input(const Shape& shape, Array values, DType dtype) {
  if (dtype == DType::Float32) {
    for (double& value : values) value = static_cast<float>(value);
  }
  const Tensor& x = variables_.emplace_back(variable("input", Role::Minibatch, dtype, shape));
  values_[id(x)] = std::move(values);
  return x;
}

Tensor Harness::uniform(const Shape& shape, double low, double high, DType dtype) {
  Array values(element_count(actual(shape)));
  for (double& value : values)
    value = low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
  return input(shape, std::move(values), dtype);
}

Tensor Harness::indices(const Shape& shape, std::int64_t size) {
  Array values(element_count(actual(shape)));
  for (double& value : values) value = static_cast<double>(below(size));
  return input(shape, std::move(values), DType::Int64);
}

Tensor Harness::sparse_counts(const Axis& rows, std::int64_t columns, double density) {
  Array offsets{0};
  Array at;
  Array values;
  for (std::int64_t row = 0; row < actual({rows})[0].size; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      if (static_cast<double>(below(10'000)) >= density * 10'000) continue;
      at.push_back(static_cast<double>(column));
      values.push_back(static_cast<double>(1 + below(5)));
    }
    offsets.push_back(static_cast<double>(at.size()));
  }
  offsets.resize(rows.size + 1, -1);
  return sparse(input({offsets.size()}, offsets, DType::Int64),
                input({at.size()}, at, DType::Int32),
                input({values.size()}, values, DType::Float32), {rows, columns},
                {.max = 5, .whole_numbers = true, .typical = 3, .density = density});
}

Axis Harness::short_axis(std::int64_t capacity, std::int64_t length) {
  return {capacity, input({}, {static_cast<double>(length)}, DType::Int64).node()};
}

std::vector<Array> Harness::expected(const Tensors& outputs) const {
  return reference::evaluate(outputs, values_);
}

std::vector<Array> Harness::run(const Tensors& outputs, const Target& target) {
  std::vector<Array> results = run_once(outputs, target);
  if (device_name() != "cpu" || !cpu::can_generate_code()) return results;
  if (cpu::chosen_vector_bytes() > cpu::native::ymm_bytes) {
    INFO("held to AVX2");
    const std::int64_t all = hwy::SupportedTargets();
    hwy::SetSupportedTargetsForTest(all & ~(HWY_AVX2 - 1));
    run(outputs, target);
    hwy::SetSupportedTargetsForTest(all);
  }
  const InterpreterOnly guard;
  const std::vector<Array> interpreted = run_once(outputs, target);
  for (std::size_t i = 0; i < results.size(); ++i) {
    INFO("output ", i, " of generated code, against the interpreter's");
    check_close(results[i], interpreted[i], 0);
  }
  return results;
}

std::vector<Array> Harness::run_once(const Tensors& outputs, const Target& target) {
  const ProgramGraph graph = program_computing(outputs, true);
  Machine machine(open_device(on_device()), target);
  const JobHandle job = machine.add(graph);
  program = job->compiled.main;

  Arena& arena = machine.load(*job);
  arena.write(job->placement.scratch, std::vector(arena.size() - job->placement.scratch, poison));
  const std::vector<std::byte> before = contents(arena);
  machine.run(*job, [&](const Inputs& inputs) {
    for (const Tensor& x : variables_) {
      const std::span<std::byte> room = inputs.of<std::byte>(x);
      if (room.empty()) continue;
      std::ranges::fill(room, poison);
      auto value = values_.at(id(x)).begin();
      for (const std::int64_t at : positions(x.shape()))
        store_element(room.data(), x.dtype(), at, *value++);
    }
  });
  if (target.guard_bytes > 0) check_guards(before, contents(arena), machine, *job);

  std::vector<Array> results;
  for (const Tensor& result : graph.results) {
    const Tensor padded = machine.read(*job, result);
    Array& values = results.emplace_back();
    for (const std::int64_t at : positions(result.shape()))
      values.push_back(constant_element(padded, at));
  }
  return results;
}

void Harness::check(const Tensors& outputs, double tolerance) {
  const std::vector<Array> wanted = expected(outputs);
  Target guarded = usual_target();
  guarded.guard_bytes = 64;
  for (const Target& target : {guarded, tiny_tiles()}) {
    const std::vector<Array> got = run(outputs, target);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      INFO("output ", i, " in tiles of ", target.tile_bytes, " bytes");
      check_close(got[i], wanted[i], tolerance);
    }
  }
}

void Harness::check_gradients(const Tensor& output, const Tensors& inputs, double tolerance) {
  const Tensor loss = sum(output * uniform(output.shape()));
  Tensors outputs = grad(loss, inputs);
  const std::vector<Array> analytic = expected(outputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    constexpr double step = 1e-6;
    Array differences;
    for (double& value : values_.at(id(inputs[i]))) {
      const double middle = std::exchange(value, value + step);
      const double above = expected({loss})[0][0];
      value = middle - step;
      differences.push_back((above - expected({loss})[0][0]) / (2 * step));
      value = middle;
    }
    INFO("the gradient for input ", i);
    check_close(analytic[i], differences, 1e-7);
  }
  outputs.push_back(output);
  check(outputs, tolerance);
}

}  // namespace ppl::test
