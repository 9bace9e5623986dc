// Writes a spec in the layout that people use: toml++ would sort its keys and spread its tables.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "io/matrix.hpp"
#include "spec/spec.hpp"

namespace ppl::spec {
namespace {

std::string escaped(std::string_view text, bool multiline) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool closes = c == '"' && (!multiline || i + 1 == text.size() || text[i + 1] == '"');
    if (c == '\\' || closes) result += '\\';
    const auto byte = static_cast<unsigned char>(c);
    if (std::iscntrl(byte) != 0 && c != '\t' && (c != '\n' || !multiline)) {
      result += fmt::format("\\u{:04X}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) { return '"' + escaped(text, false) + '"'; }

std::string key(const std::string& name) {
  const bool bare = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? name : in_quotes(name);
}

std::string array(Names names) {
  for (std::string& name : names) name = in_quotes(name);
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string nested(std::span<const std::int64_t> shape, std::span<const double> values) {
  if (shape.empty()) return fmt::format("{}", values.front());
  const std::size_t stride = values.size() / static_cast<std::size_t>(shape.front());
  Names parts;
  for (std::size_t at = 0; at < values.size(); at += stride) {
    parts.push_back(nested(shape.subspan(1), values.subspan(at, stride)));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string table(const Names& fields) { return fmt::format("{{ {} }}", fmt::join(fields, ", ")); }

std::string value_of(const DataEntry& data) {
  Names fields;
  if (data.numbers) {
    std::string values = nested(data.numbers->shape, data.numbers->values);
    if (data.dims.empty()) return values;
    fields.push_back("values = " + values);
  }
  if (!data.file.empty()) fields.push_back("file = " + in_quotes(data.file.string()));
  fields.push_back("dims = " + array(data.dims));
  for (const io::TextOption& option : io::text_options) {
    const std::string& text = data.options.*option.value;
    if (!text.empty()) fields.push_back(fmt::format("{} = {}", option.key, in_quotes(text)));
  }
  if (data.options.transpose) fields.emplace_back("transpose = true");
  return table(fields);
}

std::string value_of(const PlateEntry& plate) {
  Names fields;
  if (!plate.labels.empty()) {
    fields.push_back("labels = " + array(plate.labels));
  } else if (plate.size != 0) {
    fields.push_back(fmt::format("size = {}", plate.size));
  }
  if (plate.batch != 0) fields.push_back(fmt::format("batch = {}", plate.batch));
  return table(fields);
}

template <class Entry>
std::string section(std::string_view name, const std::vector<Entry>& entries) {
  if (entries.empty()) return "";
  std::string text = fmt::format("[{}]\n", name);
  for (const Entry& entry : entries) {
    text += fmt::format("{} = {}\n", key(entry.name), value_of(entry));
  }
  return text + '\n';
}

/// Threads, device and memory belong to the machine and stay out.
std::string fit_section(const FitSettings& fit) {
  std::string text = fmt::format("[fit]\nguide = \"{}\"\n", fit.guide);
  if (fit.steps) text += fmt::format("steps = {}\n", *fit.steps);
  if (fit.epochs) text += fmt::format("epochs = {}\n", *fit.epochs);
  if (fit.learning_rate) text += fmt::format("learning_rate = {}\n", *fit.learning_rate);
  if (fit.particles != 1) text += fmt::format("particles = {}\n", fit.particles);
  Names blocks;
  for (const std::string& plate : fit.blocks) blocks.push_back('"' + escaped(plate, false) + '"');
  if (!blocks.empty()) text += fmt::format("blocks = [{}]\n", fmt::join(blocks, ", "));
  if (fit.seed != 0) text += fmt::format("seed = {}\n", fit.seed);
  if (fit.precision == DType::Float64) text += "precision = \"float64\"\n";
  return text;
}

}  // namespace

std::string to_toml(const Spec& spec) {
  return section("data", spec.data) + section("plates", spec.plates) +
         fmt::format("[model]\ncode = \"\"\"\n{}\"\"\"\n\n", escaped(spec.code, true)) +
         fit_section(spec.fit);
}

}  // namespace ppl::spec
