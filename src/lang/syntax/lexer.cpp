#include "lang/syntax/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "data/unicode.hpp"

namespace ppl::spec {
namespace {

using namespace std::string_view_literals;

// The length of code is bounded because looking up a name scans all statements, and following
// definitions recurses.
constexpr std::size_t most_tokens = 20'000;

// Longest first, so that "<=" is not read as "<" and "=".
constexpr std::array symbols = {"<="sv, ">="sv, "=="sv, "!="sv, "+="sv, "+"sv, "-"sv,
                                "*"sv,  "/"sv,  "^"sv,  "<"sv,  ">"sv,  "="sv, "~"sv,
                                "("sv,  ")"sv,  "["sv,  "]"sv,  ","sv,  "."sv};

struct ForeignSyntax {
  std::string_view written;
  std::string_view remedy;
};

// Syntax that comes from other languages and from word processors, with what to write instead.
constexpr std::array foreign_syntax = {
    ForeignSyntax{"**", "write a power with ^"},
    ForeignSyntax{"//", "a comment starts with #"},
    ForeignSyntax{"%*%", "write a product as dot(a, b)"},
    ForeignSyntax{"@", "write a product as dot(a, b)"},
    ForeignSyntax{"&", "write \"and\""},
    ForeignSyntax{"|", "write \"or\""},
    ForeignSyntax{";", "write one statement a line, with no semicolon"},
    ForeignSyntax{"\u2212", "type a plain minus sign, -"},
    ForeignSyntax{"\u2013", "type a plain minus sign, -"},
    ForeignSyntax{"\u223C", "type a plain tilde, ~"},
    ForeignSyntax{"\u201C", "type plain quotes, \""},
    ForeignSyntax{"\u2018", "type plain quotes, '"},
};

// Code copied from a web page is often indented with these.
constexpr std::string_view no_break_space = "\u00A0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_operator(std::string_view word) {
  return word == "and" || word == "or" || word == "not";
}

std::string_view first_character(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && continues_character(text[length])) ++length;
  return text.substr(0, length);
}

/// Beyond ASCII, the Unicode blocks of alphabets count as letters, and those of signs and
/// punctuation do not. Strings can be compared here because UTF-8 sorts as its code points do.
bool is_letter(std::string_view c) {
  if (c == "\u00D7" || c == "\u00F7") return false;
  return c == "_" || (c >= "a" && c <= "z") || (c >= "A" && c <= "Z") ||
         (c >= "\u00C0" && c < "\u2000") || (c >= "\u3040" && c < "\uD7B0");
}

/// The length of the letters and digits at the start of `text`.
std::size_t word_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const std::string_view c = first_character(text.substr(length));
    if (!is_letter(c) && !is_digit(c.front())) break;
    length += c.size();
  }
  return length;
}

class Lexer {
 public:
  explicit Lexer(SharedText source) : source_(std::move(source)) {}

  std::vector<Token> run() && {
    while (!rest().empty()) read_next();
    if (!open_.empty()) {
      fail(open_.back().place, fmt::format("this \"{}\" is never closed", open_.back().text));
    }
    end_line();
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return std::string_view(source_->text).substr(at_); }
  Place next_bytes(std::size_t length) const { return {source_, at_, length}; }

  Token& emit(Token::Kind kind, std::size_t length, std::string_view text) {
    if (tokens_.size() >= most_tokens) {
      fail(next_bytes(length),
           fmt::format("the code has more than {} words and signs; let plates do the repeating",
                       most_tokens));
    }
    tokens_.push_back({.kind = kind, .place = next_bytes(length), .text = std::string(text)});
    at_ += length;
    return tokens_.back();
  }

  void read_next() {
    const std::string_view text = rest();
    const char c = text.front();
    if (c == ' ' || c == '\t' || c == '\r' || text.starts_with(no_break_space)) {
      at_ += first_character(text).size();
    } else if (c == '#') {
      at_ += std::min(text.find('\n'), text.size());
    } else if (c == '\n') {
      if (open_.empty()) end_line();
      ++at_;
    } else if (is_digit(c) || (c == '.' && text.size() > 1 && is_digit(text[1]))) {
      read_number();
    } else if (const std::size_t length = word_length(text); length > 0) {
      const std::string_view word = text.substr(0, length);
      emit(is_word_operator(word) ? Token::Kind::Symbol : Token::Kind::Name, length, word);
    } else if (c == '\'' && touches_name()) {
      emit(Token::Kind::Symbol, 1, "'");
    } else if (c == '"' || c == '\'' || c == '`') {
      read_quoted();
    } else {
      read_symbol();
    }
  }

  void end_line() {
    if (tokens_.empty() || tokens_.back().kind == Token::Kind::EndOfLine) return;
    // The end of the line is placed just after the last token, so that "expected ..." does not
    // point past a comment.
    const Place last = tokens_.back().place;
    tokens_.push_back({.place = {source_, last.offset + last.length, 0}});
  }

  /// Whether the next byte directly follows a name. An apostrophe there is a prime; elsewhere it
  /// opens a label.
  bool touches_name() const {
    if (tokens_.empty()) return false;
    const Token& last = tokens_.back();
    return (last.kind == Token::Kind::Name || last.is("'")) &&
           last.place.offset + last.place.length == at_;
  }

  void read_number() {
    const std::string_view text = rest();
    double number = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
    const auto length = static_cast<std::size_t>(end - text.data());
    if (status != std::errc{}) fail(next_bytes(length), "this number is out of range");
    if (const std::size_t tail = word_length(text.substr(length)); tail > 0) {
      fail(next_bytes(length + tail),
           "this is neither a number nor a name; write a product with *, and a name that starts "
           "with a digit in backticks");
    }
    emit(Token::Kind::Number, length, text.substr(0, length)).number = number;
  }

  void read_quoted() {
    const std::string_view text = rest();
    const char quote = text.front();
    const std::size_t end = text.find_first_of(std::string{quote, '\n'}, 1);
    if (end == std::string_view::npos || text[end] != quote) {
      fail(next_bytes(1), fmt::format("this {} is not closed on its line", quote));
    }
    const bool name = quote == '`';
    if (name && end == 1) fail(next_bytes(2), "there is no name between these backticks");
    emit(name ? Token::Kind::Name : Token::Kind::Text, end + 1, as_label(text.substr(1, end - 1)))
        .backticked = name;
  }

  void read_symbol() {
    const std::string_view text = rest();
    for (const auto& [written, remedy] : foreign_syntax) {
      if (text.starts_with(written)) {
        fail(next_bytes(written.size()), fmt::format("unexpected \"{}\"; {}", written, remedy));
      }
    }
    for (const std::string_view symbol : symbols) {
      if (text.starts_with(symbol)) {
        match_brackets(emit(Token::Kind::Symbol, symbol.size(), symbol));
        return;
      }
    }
    const std::string_view c = first_character(text);
    fail(next_bytes(c.size()), fmt::format("unexpected character \"{}\"", c));
  }

  void match_brackets(const Token& token) {
    if (token.is("(") || token.is("[")) open_.push_back(token);
    if (!token.is(")") && !token.is("]")) return;
    if (open_.empty()) fail(token.place, fmt::format("this \"{}\" closes nothing", token.text));
    const Token& opening = open_.back();
    if (opening.is("(") != token.is(")")) {
      fail(token.place, fmt::format(R"(this "{}" does not match the "{}" on line {})", token.text,
                                    opening.text, opening.place.line()));
    }
    open_.pop_back();
  }

  SharedText source_;
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
  std::vector<Token> open_;
};

}  // namespace

std::vector<Token> tokenize(const SharedText& source) { return Lexer(source).run(); }

bool is_plain_name(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && word_length(name) == name.size() &&
         !is_word_operator(name);
}

}  // namespace ppl::spec
