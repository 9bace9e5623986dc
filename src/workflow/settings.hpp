// The settings of a fit that have keys, as one table. It gives the keys of a spec's [fit], the
// flags of the commands, the keywords of Python, the record in run.json, and what a resume
// compares.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "data/names.hpp"
#include "ppl/settings.hpp"

namespace ppl {

struct Setting {
  /// `std::monostate` stands for a setting that is left to the fit.
  using Value = std::variant<std::monostate, std::int64_t, double, std::string, Names>;

  enum class Type : std::uint8_t {
    Count,     ///< A whole number from `least` to `most`.
    Positive,  ///< A real number above 0.
    Bytes,     ///< A size, which text gives with its unit.
    Choice,    ///< One of `choices`.
    List,      ///< One name, or several.
    Device,
  };

  enum class Scope : std::uint8_t {
    Identity,  ///< It shapes the steps, so a resume must keep it.
    Run,       ///< A resume may change it.
    Machine,   ///< It belongs to the machine, so a spec that ppl writes leaves it out.
  };

  /// The commands that have its flag, beside `ppl fit` and `ppl plan`.
  struct Commands {
    bool simulate = false;
    bool predict = false;
    bool summary = false;
  };

  struct Field {
    Value (*get)(const FitSettings&);
    void (*set)(FitSettings&, const Value&);
  };

  /// Its value, or else its `default_name`.
  Value recorded(const FitSettings& settings) const;

  std::string_view key;
  Field field;
  Type type = Type::Count;
  std::int64_t least = 1;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  Names choices{};
  /// Whether "auto" may be written for its default.
  bool takes_auto = false;
  /// What a record calls its default, if that has a name.
  std::string_view default_name{};
  /// The method that it asks for, if only one method has it.
  FitMethod asks_for = FitMethod::Auto;
  Scope scope = Scope::Run;
  /// What a message calls it, if its scope is `Identity`.
  std::string_view subject{};
  Commands commands{};
  /// For `--help`.
  std::string_view placeholder = "N";
  std::string help;
};

std::span<const Setting> all_settings();
/// Null if there is no such key.
const Setting* find_setting(std::string_view key);

/// Settings that do not go together.
struct SettingConflict {
  std::string key;
  std::string message;
};
std::optional<SettingConflict> find_conflict(const FitSettings& settings);

/// Throws at a conflict, and at a value outside its range.
void check(const FitSettings& settings);

std::string_view to_string(FitMethod method);
/// The keys that have been given a value, and that only this method has.
Names keys_that_ask_for(FitMethod method, const FitSettings& settings);
/// `method`, or for `Auto` the one that the other settings ask for, if they do.
FitMethod method_of(const FitSettings& settings);

inline Guide guide_of(const FitSettings& settings) { return settings.guide.value_or(MeanField{}); }

inline DType precision_of(const FitSettings& settings) {
  return settings.precision.value_or(DType::Float32);
}

/// Whether this process writes the files.
inline bool leads(const FitSettings& settings) {
  return !settings.ranks || settings.ranks->rank() == 0;
}

FitOptions options_for(const FitSettings& settings);

/// The guide of the latents that are not amortised.
Guide plain_guide(const FitSettings& settings);

using Covariates = decltype(Amortized::covariates);
/// An encoder for the amortised latents, and `rest` for the others.
Amortized encoder_for(const FitSettings& settings, Covariates covariates, Guide rest);

}  // namespace ppl
