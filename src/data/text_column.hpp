// Numbers the different texts of a column as they appear.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "data/unicode.hpp"
#include "ppl/table.hpp"

namespace ppl {

inline constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

class TextColumnBuilder {
 public:
  /// Empty text is missing.
  void add(std::string_view given) {
    std::string text = as_label(given);
    if (text.empty()) {
      column_.values.push_back(missing_value);
      return;
    }
    const auto next = static_cast<double>(codes_.size());
    column_.values.push_back(codes_.try_emplace(std::move(text), next).first->second);
  }

  Column finish() && {
    column_.categories.resize(codes_.size());
    for (const auto& [text, code] : codes_)
      column_.categories[static_cast<std::size_t>(code)] = text;
    return std::move(column_);
  }

 private:
  Column column_{.is_text = true};
  std::unordered_map<std::string, double> codes_;
};

}  // namespace ppl
