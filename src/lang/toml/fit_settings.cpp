#include "lang/toml/fit_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lang/toml/toml_text.hpp"

namespace ppl::spec {
namespace {

/// Only the name is checked here. Whether this machine has the device is found when it is opened.
std::string read_device(const Value& device) {
  constexpr std::string_view prefix = "cuda:";
  if (!device.text.starts_with(prefix)) return read_choice(device, {"auto", "cpu", "cuda"});
  const std::string ordinal = device.text.substr(prefix.size());
  if (ordinal.empty() || ordinal.find_first_not_of("0123456789") != std::string::npos) {
    fail(device.place, R"(a GPU is named by its number, as in "cuda:0"; see ppl devices)");
  }
  return device.text;
}

Setting::Value read_setting(const Setting& setting, const Value& value) {
  switch (setting.type) {
    case Setting::Type::Count: return read_integer(value, setting.least, setting.most);
    case Setting::Type::Positive: return read_positive(value);
    case Setting::Type::Bytes: return read_bytes(value);
    case Setting::Type::Choice: return read_choice(value, setting.choices);
    case Setting::Type::List:
      return value.text.empty() ? read_names(value) : Names{read_string(value)};
    case Setting::Type::Device: return read_device(value);
  }
  return {};
}

/// The setting must have a value.
std::string setting_as_toml(const Setting::Value& value) {
  if (const auto* count = std::get_if<std::int64_t>(&value)) return std::to_string(*count);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* names = std::get_if<Names>(&value)) return toml_array(*names);
  return toml_string(std::get<std::string>(value));
}

/// The method that a key of [fit] asks for, by its name or by its value.
FitMethod method_asked_by(const Value& value) {
  const Setting* setting = find_setting(value.key);
  if (setting == nullptr || value.text == "auto") return FitMethod::Auto;
  if (value.key != "method") return setting->asks_for;
  return value.text == to_string(FitMethod::Nuts) ? FitMethod::Nuts : FitMethod::Svi;
}

/// An override replaces the keys of the file that contradict it: the other one of "steps" and
/// "epochs", and those that ask for another method.
bool is_replaced(const Value& value, const Value& table) {
  const auto is_length = [](const Value& each) {
    return each.key == "steps" || each.key == "epochs";
  };
  const FitMethod method = method_asked_by(value);
  return !value.overridden() && std::ranges::any_of(table.items, [&](const Value& other) {
    const FitMethod rival = method_asked_by(other);
    return other.overridden() &&
           ((is_length(value) && is_length(other)) ||
            (method != FitMethod::Auto && rival != FitMethod::Auto && rival != method));
  });
}

std::vector<InitEntry> read_init(const Value& table) {
  if (table.kind != Value::Kind::Table)
    fail_type(table, R"(a table, like { mu = 0, z = "guess" })");
  std::vector<InitEntry> entries;
  for (const Value& value : table.items) {
    InitEntry entry{.latent = value.key, .place = value.key_place};
    if (value.kind == Value::Kind::Text) {
      entry.text = read_string(value);
    } else {
      entry.numbers = read_numbers(value);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string init_table(const std::vector<InitEntry>& entries) {
  Names fields;
  for (const auto& [latent, place, numbers, text] : entries) {
    const std::string value =
        numbers ? toml_numbers(numbers->shape, numbers->values) : toml_string(text);
    fields.push_back(fmt::format("{} = {}", toml_key(latent), value));
  }
  return toml_table(fields);
}

}  // namespace

FitSection read_fit(const Value& table) {
  Names keys;
  for (const Setting& setting : all_settings()) keys.emplace_back(setting.key);
  keys.emplace_back("init");
  check_keys(table, keys);

  FitSection fit;
  for (const Setting& setting : all_settings()) {
    const Value* value = table.find(setting.key);
    if (value == nullptr || is_replaced(*value, table)) continue;
    if (!setting.takes_auto || value->text != "auto")
      setting.field.set(fit, read_setting(setting, *value));
  }
  // One particle is the default, so only here can it be seen to have been asked for.
  const Value* particles = table.find("particles");
  if (particles != nullptr && particles->text != "auto" && method_of(fit) == FitMethod::Auto)
    fit.method = FitMethod::Svi;
  if (const std::optional<SettingConflict> conflict = find_conflict(fit))
    fail(table.find(conflict->key)->key_place, conflict->message);
  if (const Value* init = table.find("init")) fit.init = read_init(*init);
  if (const Value* latents = table.find("amortize")) fit.amortize_place = latents->place;
  return fit;
}

std::string fit_section(const FitSection& fit) {
  const FitSettings defaults;
  std::string text = "[fit]\n";
  for (const Setting& setting : all_settings()) {
    const Setting::Value value = setting.field.get(fit);
    if (setting.scope != Setting::Scope::Machine && value != setting.field.get(defaults))
      text += fmt::format("{} = {}\n", setting.key, setting_as_toml(value));
  }
  if (!fit.init.empty()) text += fmt::format("init = {}\n", init_table(fit.init));
  return text;
}

}  // namespace ppl::spec
