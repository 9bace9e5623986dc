// The machine code of one program, and the pages that hold it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "cpu/native/procedure.hpp"

namespace ppl::cpu::native {

#ifdef __x86_64__
inline constexpr bool has_encoder = true;
#else
inline constexpr bool has_encoder = false;
#endif

class ConstantPool {
 public:
  /// Where the lanes of a Constant or an Iota are.
  Place place_of(const Op& op);
  const void* data() const { return vectors_.data(); }

 private:
  struct alignas(zmm_bytes) Bytes : std::array<std::byte, zmm_bytes> {};

  std::vector<Bytes> vectors_;
  std::map<Bytes, std::int64_t> offsets_;
};

/// Appends x86-64 code that may be moved, and returns the offset of its entry. It needs AVX2 and
/// FMA, and AVX-512 if the procedure says so.
std::size_t encode(const Procedure& procedure, ConstantPool& constants,
                   std::vector<std::uint8_t>& text);

class Code {
 public:
  Code() = default;
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  /// Returns its entry, for `run`.
  std::size_t add(const Procedure& procedure);
  /// Moves all that was added to pages that can be executed, and no longer written. Returns false
  /// if the system refuses.
  [[nodiscard]] bool seal();
  /// `own` is the procedure's origin, moved on to the copies of the worker that runs it.
  void run(std::size_t entry, std::int64_t origin, std::int64_t own) const {
    using Entry = void (*)(std::int64_t, std::int64_t, const void*);
    reinterpret_cast<Entry>(pages_ + entry)(origin, own, constants_.data());
  }

 private:
  ConstantPool constants_;
  std::vector<std::shared_ptr<const void>> attachments_;
  std::vector<std::uint8_t> text_;
  std::uint8_t* pages_ = nullptr;
  std::size_t mapped_ = 0;
};

}  // namespace ppl::cpu::native
