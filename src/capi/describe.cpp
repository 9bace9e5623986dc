#include "capi/describe.hpp"

#include <nlohmann/json.hpp>

#include "results/results.hpp"
#include "results/sample_stats.hpp"
#include "results/sizes.hpp"

namespace ppl::capi {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string describe(const std::map<std::string, Outputs>& groups, int draws,
                     const Posterior& posterior) {
  Json json{{"draws", draws},
            {"chains", chains_of(posterior)},
            {"sample_stats", Json::object()},
            {"variables", Json::array()}};
  if (posterior.chains()) {
    for (const SampleStat& stat : sample_stats())
      json["sample_stats"][std::string(stat.name)] = to_string(stat.stored_as);
  }
  for (const auto& [group, outputs] : groups) {
    for (const Output& output : outputs) {
      Json plates = Json::array();
      for (const Dimension& dimension : output.dimensions) plates.push_back(dimension.name);
      json["variables"].push_back({{"name", output.name},
                                   {"group", group},
                                   {"plates", plates},
                                   {"shape", sizes_of(output.site.shape)},
                                   {"is_discrete", output.classes.has_value()}});
    }
  }
  return dump(json);
}

std::string describe(const LogDensity& joint) {
  Json json{{"parts", Json::array()}, {"variables", Json::array()}};
  for (const auto& [site, first, shape] : joint.parts())
    json["parts"].push_back({{"name", site}, {"first", first}, {"shape", sizes_of(shape)}});
  for (const SiteInfo& site : joint.sites())
    json["variables"].push_back(
        {{"name", site.name}, {"plates", site.plates}, {"shape", sizes_of(site.shape)}});
  return dump(json);
}

}  // namespace ppl::capi
