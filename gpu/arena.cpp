#include "gpu/arena.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "gpu/blas.hpp"
#include "gpu/kernels.hpp"
#include "gpu/replay.hpp"
#include "gpu/staging.hpp"

namespace ppl::gpu {
namespace {

class CudaArena : public Arena {
 public:
  CudaArena(std::shared_ptr<const Context> context, std::shared_ptr<const Compiler> compiler,
            std::int64_t bytes, std::int64_t input_bytes)
      : context_(std::move(context)),
        compiler_(std::move(compiler)),
        driver_(context_->driver()),
        size_(bytes),
        stream_(*context_, driver_.cuStreamDestroy_v2),
        memory_(*context_, driver_.cuMemFree_v2),
        place_(acquire()),
        staging_(place_, input_bytes) {
    const Context::Current current(*context_);
    driver_.cuMemsetD8Async(place_.arena, 0, size_, place_.stream);
  }
  CudaArena(const CudaArena&) = delete;
  CudaArena& operator=(const CudaArena&) = delete;
  ~CudaArena() override { place_.drain(); }

  std::int64_t size() const override { return size_; }

  Overhead overhead() const override {
    return {.context = context_->start_bytes(),
            .library = blas_ ? blas_->start_bytes() : 0,
            .pinned = staging_.pinned_bytes()};
  }

  // The caller may reuse its bytes at once, so this waits as `read` does.
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    const Context::Current current(*context_);
    driver_.cuMemcpyHtoDAsync_v2(place_.arena + offset, bytes.data(), bytes.size(), place_.stream);
    driver_.cuStreamSynchronize(place_.stream);
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    const Context::Current current(*context_);
    driver_.cuMemcpyDtoHAsync_v2(bytes.data(), place_.arena + offset, bytes.size(), place_.stream);
    driver_.cuStreamSynchronize(place_.stream);
  }

  std::span<std::byte> begin_inputs() override { return staging_.begin(); }
  void send_inputs() override { staging_.send(); }

  std::unique_ptr<Executable> load(const Program& program, const Placement& placement) override;

  /// Null if there is nothing to launch.
  std::unique_ptr<Replay> prepare(const Kernels& kernels) {
    if (kernels.launches.empty()) return nullptr;
    const std::string image = compiler_->compile(kernels.source, compiler_options());
    const bool needs_blas = std::ranges::any_of(kernels.launches, [](const Launch& launch) {
      return std::holds_alternative<LibraryProduct>(launch);
    });
    if (needs_blas && !blas_) blas_ = std::make_unique<Blas>(place_, compiler_->toolkit_major());
    return std::make_unique<Replay>(place_, image, kernels.launches, blas_.get());
  }

 private:
  Workplace acquire() {
    const Context::Current current(*context_);
    // Non-blocking, so that neither we nor the host's default stream wait for the other.
    driver_.cuStreamCreate(stream_.out(), api::stream_non_blocking);
    const api::Status status = driver_.cuMemAlloc_v2.unchecked(memory_.out(), size_);
    if (status == api::out_of_memory) {
      throw FitError(fmt::format(
          "too little memory on the GPU: {} bytes are needed and {} are free; use a smaller batch, "
          "or the CPU",
          size_, context_->free_bytes()));
    }
    driver_.cuMemAlloc_v2.check(status);
    return {*context_, stream_.get(), memory_.get()};
  }

  std::shared_ptr<const Context> context_;
  std::shared_ptr<const Compiler> compiler_;
  const api::Driver& driver_;
  std::int64_t size_;
  Owned<api::Stream> stream_;
  Owned<api::Address> memory_;
  Workplace place_;
  Staging staging_;
  std::unique_ptr<Blas> blas_;
};

/// A graph runs whole, so each range of phases has its own. Most programs only ever need one.
class CudaExecutable : public Executable {
 public:
  CudaExecutable(CudaArena& arena, Program program, Placement placement)
      : arena_(arena), program_(std::move(program)), placement_(std::move(placement)) {
    replay_of(0, program_.phases.size());
  }

  void run(std::size_t first, std::size_t end) override {
    if (const Replay* replay = replay_of(first, end)) replay->launch();
  }

 private:
  const Replay* replay_of(std::size_t first, std::size_t end) {
    if (!replays_.contains({first, end})) {
      std::unique_ptr<Replay> replay = arena_.prepare(generate(program_, placement_, end, first));
      replays_[{first, end}] = std::move(replay);
    }
    return replays_.at({first, end}).get();
  }

  CudaArena& arena_;
  Program program_;
  Placement placement_;
  std::map<std::pair<std::size_t, std::size_t>, std::unique_ptr<Replay>> replays_;
};

std::unique_ptr<Executable> CudaArena::load(const Program& program, const Placement& placement) {
  return std::make_unique<CudaExecutable>(*this, program, placement);
}

}  // namespace

std::unique_ptr<Arena> make_arena(std::shared_ptr<const Context> context,
                                  std::shared_ptr<const Compiler> compiler, std::int64_t bytes,
                                  std::int64_t input_bytes) {
  return std::make_unique<CudaArena>(std::move(context), std::move(compiler), bytes, input_bytes);
}

}  // namespace ppl::gpu
