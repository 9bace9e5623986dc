// The lines of a text file, however it was saved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ppl::io {

/// The file may be gzipped, and its lines may end in LF, CRLF or CR.
/// Without an `encoding` it is UTF-8, or what a byte-order mark says.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path, const std::string& encoding = "");
  ~TextFile();

  /// The next line in UTF-8, without its ending, valid until the next call. Nothing after the last.
  std::optional<std::string_view> next_line();
  /// The number of the line last returned, counted from 1.
  std::int64_t line_number() const { return line_number_; }
  /// The share of the file's bytes on disk that has been read, from 0 to 1.
  double share_read() const;

  const std::string& name() const { return name_; }
  /// Throws an error that names the file and the line last returned.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  class Bytes;

  /// Adds to `buffer_`. Returns false at the end of the file.
  bool read_more();
  [[noreturn]] void fail_encoding() const;

  std::string name_;
  std::unique_ptr<Bytes> bytes_;
  std::string buffer_;
  /// Where the next line begins in `buffer_`.
  std::size_t position_ = 0;
  bool after_carriage_return_ = false;
  std::int64_t line_number_ = 0;
};

/// A finite number with a decimal point, if `text` is one and nothing more.
std::optional<double> parse_number(std::string_view text);

/// `text` in quotes for a message, cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace ppl::io
