// The names that a spec uses, found before any data are read. Columns that it does not name stay in
// their files.
#pragma once

#include <map>
#include <set>
#include <string>

#include "lang/toml/spec.hpp"

namespace ppl::spec {

struct UsedNames {
  explicit UsedNames(const Spec& spec);

  /// The values, the plates, and the columns that index a plate.
  Names all() const;

  /// Names that may stand for data.
  std::set<std::string> values;
  /// Names that may stand for plates, primes included, in order of first appearance.
  Names plates;
  /// For each name whose values are classes, the plate of those classes. An ordinal outcome's plate
  /// is named like the outcome.
  std::map<std::string, std::string> outcomes;
  /// The columns that some "from" lists.
  Names indexing;

 private:
  void note(const Expr& expr);
  void note_plate(const std::string& name);
};

}  // namespace ppl::spec
