#include "cpu/native/code.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace ppl::cpu::native {

Place ConstantPool::place_of(const Op& op) {
  const std::int64_t width = bytes_of(op.type.dtype);
  Bytes bytes{};
  for (std::int64_t lane = 0; lane < zmm_bytes / width; ++lane) {
    const std::int64_t bits = op.code == Opcode::Iota ? lane * op.detail : op.detail;
    std::memcpy(&bytes[lane * width], &bits, width);
  }
  const auto [entry, is_new] = offsets_.try_emplace(bytes, zmm_bytes * std::ssize(vectors_));
  if (is_new) vectors_.push_back(bytes);
  return {Base::Constants, entry->second};
}

Code::~Code() {
  if (pages_ != nullptr) munmap(pages_, mapped_);
}

std::size_t Code::add(const Procedure& procedure) {
  std::ranges::copy(procedure.attachments, std::back_inserter(attachments_));
  if constexpr (has_encoder) return encode(procedure, constants_, text_);
  return 0;
}

bool Code::seal() {
  const std::vector<std::uint8_t> text = std::exchange(text_, {});
  if (text.empty()) return true;
  void* pages =
      mmap(nullptr, text.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  pages_ = static_cast<std::uint8_t*>(pages);
  mapped_ = text.size();
  std::ranges::copy(text, pages_);
  return mprotect(pages_, mapped_, PROT_READ | PROT_EXEC) == 0;
}

}  // namespace ppl::cpu::native
