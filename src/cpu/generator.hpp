// A procedure in the making, and where a program's buffers are for it.
#pragma once

#include "cpu/native/builder.hpp"
#include "cpu/routine.hpp"

namespace ppl::cpu {

/// Goes some elements along one of a Map's loops, or that many times the Int64 in `counter`.
struct Move {
  std::size_t loop = 0;
  std::int64_t elements = 0;
  std::optional<native::Place> counter{};
};

class Generator {
 public:
  explicit Generator(const Binder& bind)
      : builder(reinterpret_cast<std::intptr_t>(bind.workspace().first),
                chosen_vector_bytes() == native::zmm_bytes),
        bind_(bind) {}

  native::Place place(BufferId buffer);
  /// Of the element that the moves lead to. Without a buffer, it counts elements and not bytes.
  native::Location locate(const View& view, const std::vector<Move>& moves = {});
  native::Count count(const Extent& extent);
  /// Between the workers' copies of a buffer. It is the same for all buffers of a tile loop.
  std::int64_t worker_stride() const { return worker_stride_; }

  native::Builder builder;

 private:
  const Binder& bind_;
  std::int64_t worker_stride_ = 0;
};

}  // namespace ppl::cpu
