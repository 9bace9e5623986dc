#include "spec/jobs/simulate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <map>
#include <ostream>
#include <utility>

#include "io/atomic_file.hpp"
#include "io/h5ad_writer.hpp"
#include "ppl/eval.hpp"
#include "ppl/log.hpp"
#include "ppl/simulate.hpp"
#include "spec/jobs/results.hpp"
#include "spec/translate.hpp"

namespace ppl::spec {
namespace {

struct Interruption : std::exception {};

bool is_drawn(const Spec& spec, std::string_view data) {
  return std::ranges::any_of(spec.statements, [&](const Statement& statement) {
    return statement.kind == Statement::Kind::Draw && statement.subject.text == data;
  });
}

/// Matrices go to files, unless the spec had them inline.
bool gets_file(const DataEntry& data) { return data.dims.size() == 2 && !data.numbers; }

std::string file_of(const DataEntry& data) {
  std::string name = data.name;
  std::ranges::replace(name, '/', '_');
  return name + ".h5ad";
}

/// The model reads the old values of what is being drawn, so the new data would not follow it. A
/// total is the exception: the model shares it out, and the draws have it on average.
void check_no_feedback(const Expr& expr, const Spec& spec) {
  const auto data = [&](const Expr& name) -> const DataEntry* {
    const auto found = std::ranges::find(spec.data, name.text, &DataEntry::name);
    const bool drawn =
        name.kind == Expr::Kind::Name && found != spec.data.end() && is_drawn(spec, name.text);
    return drawn ? &*found : nullptr;
  };
  if (expr.kind == Expr::Kind::Call && expr.text == "sum" && expr.operands.size() == 2) {
    const DataEntry* summed = data(expr.operands[0]);
    if (summed != nullptr && summed->dims.back() == expr.operands[1].text) return;
  }
  if (data(expr) != nullptr) {
    fail(expr.place, fmt::format("\"{}\" is being drawn, so the model can use only its sum over "
                                 "its last plate",
                                 expr.text));
  }
  for (const Expr& operand : expr.operands) check_no_feedback(operand, spec);
}

void check_drawable(const Spec& spec, const Inputs& inputs, const Trace& prior) {
  for (const Statement& statement : spec.statements) {
    check_no_feedback(statement.value, spec);
    const Expr& subject = statement.subject;
    if (statement.kind == Statement::Kind::Target) {
      fail(subject.place, R"(nothing can be drawn from a model with "target +=")");
    }
    if (statement.kind != Statement::Kind::Draw) continue;
    if (subject.kind == Expr::Kind::Number ||
        (prior.at(subject.text).kind == Site::Kind::Observed &&
         inputs.find_variable(subject.text) == nullptr)) {
      fail(subject.place, "only entries of [data] can be drawn, not numbers or definitions");
    }
  }
}

/// The values of [truth], checked against the model's latents.
NamedTensors fixed_latents(const Spec& spec, const Inputs& inputs, const Trace& prior) {
  Names latents;
  for (const Site& site : prior.sites()) {
    if (site.kind == Site::Kind::Latent) latents.push_back(site.name);
  }
  NamedTensors fixed;
  for (const auto& [name, place, numbers] : spec.simulate.truth) {
    if (std::ranges::count(latents, name) == 0) {
      fail(place, fmt::format("the model has no latent \"{}\"{}", name, suggestion(name, latents)));
    }
    std::vector<std::int64_t> shape;
    for (const Plate& plate : prior.at(name).plates) shape.push_back(plate.size());
    if (!numbers.shape.empty() && numbers.shape != shape) {
      fail(place, fmt::format("\"{}\" has shape [{}], not [{}]; give that or one number", name,
                              fmt::join(shape, ", "), fmt::join(numbers.shape, ", ")));
    }
    fixed.emplace(name, to_tensor(numbers, inputs.precision));
  }
  return fixed;
}

/// Files are written row by row, so only a site's first plate may come in parts. Draws do not
/// depend on batches, so this changes none of them.
void batch_rows_only(Inputs& inputs, const Trace& prior) {
  for (const Site& site : prior.sites()) {
    for (PlateInfo& plate : inputs.plates) {
      const auto found = std::ranges::find(site.plates, plate.name, &Plate::name);
      if (found != site.plates.end() && found != site.plates.begin()) plate.batch = 0;
    }
  }
}

void warn_of_missing_files(const Spec& spec, const Inputs& inputs) {
  for (const DataEntry& data : spec.data) {
    if (data.file.empty() || !inputs.find_variable(data.name)->absent()) continue;
    warn(fmt::format("{} does not exist, so sizes come from [plates] and totals from [simulate]",
                     data.file.string()));
  }
}

/// Every file that will be written. Not even --force may replace one that the spec reads.
Names output_files(const Spec& spec, const Destination& destination) {
  Names files{"spec.toml", "truth.h5"};
  std::vector<std::filesystem::path> sources{spec.source->name};
  for (const DataEntry& data : spec.data) {
    sources.push_back(data.file);
    if (is_drawn(spec, data.name) && gets_file(data)) files.push_back(file_of(data));
  }
  for (const std::string& file : files) {
    for (const std::filesystem::path& source : sources) {
      std::error_code missing;
      if (std::filesystem::equivalent(destination.folder / file, source, missing)) {
        throw Error(fmt::format("the simulation would replace its own input {}; change --out",
                                source.string()));
      }
    }
  }
  return files;
}

/// Sends each draw to its file, or into the spec that will fit them.
class Recorder {
 public:
  Recorder(const Spec& spec, const Inputs& inputs, const OutputFolder& folder)
      : inputs_(&inputs), folder_(&folder), fitting_(spec), truth_(folder / "truth.h5") {
    for (DataEntry& data : fitting_.data) {
      if (!is_drawn(spec, data.name)) {
        if (!data.file.empty()) data.file = std::filesystem::absolute(data.file);
      } else if (gets_file(data)) {
        data = {.name = data.name, .dims = data.dims, .file = file_of(data)};
        matrices_.try_emplace(data.name, folder / file_of(data), inputs.plate(data.dims[0]).labels,
                              inputs.plate(data.dims[1]).labels);
      } else {
        Numbers& numbers = data.numbers.emplace();
        for (const std::string& plate : data.dims)
          numbers.shape.push_back(inputs.plate(plate).size());
      }
    }
  }

  void record(const Draw& draw) {
    const std::string& name = draw.site.name;
    const auto data = std::ranges::find(fitting_.data, name, &DataEntry::name);
    if (data == fitting_.data.end()) {
      if (draw.start.empty() || draw.start.front() == 0) {
        truth_.declare(name, dimensions_of(draw.site, *inputs_), inputs_->precision);
      }
      write_block(truth_, name, draw.start, draw.values);
      return;
    }
    const std::vector<double> values = to_vector(draw.values);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      throw FitError(
          fmt::format("a draw of \"{}\" is not finite; narrow the priors, or fix "
                      "latents with --set truth.NAME=VALUE",
                      name));
    }
    if (std::optional<Numbers>& numbers = data->numbers) {
      numbers->values.insert(numbers->values.end(), values.begin(), values.end());
    } else {
      matrices_.at(name).append(values);
    }
  }

  void commit() {
    folder_->clear();
    for (auto& [name, matrix] : matrices_) matrix.commit();
    truth_.commit();
    io::write_file(*folder_ / "spec.toml", [&](std::ostream& out) {
      out << "# Data drawn by ppl simulate. The latents behind them are in truth.h5.\n\n"
          << to_toml(fitting_);
    });
  }

 private:
  const Inputs* inputs_;
  const OutputFolder* folder_;
  Spec fitting_;
  io::ArrayWriter truth_;
  std::map<std::string, io::H5adWriter> matrices_;
};

}  // namespace

Names simulate(const Spec& spec, const Destination& destination, Monitor& monitor) {
  Names files = output_files(spec, destination);
  const OutputFolder folder(destination, files);
  Inputs inputs = open_inputs(spec, AbsentData::Allow);
  check_storable_names(spec, inputs);
  const Trace prior = trace(seed(translate(spec.statements, inputs), 0));
  check_drawable(spec, inputs, prior);
  const NamedTensors fixed = fixed_latents(spec, inputs, prior);
  batch_rows_only(inputs, prior);

  monitor.begin();
  warn_of_missing_files(spec, inputs);
  Recorder recorder(spec, inputs, folder);
  const FitOptions options{.seed = spec.fit.seed,
                           .threads = spec.fit.threads,
                           .precision = spec.fit.precision,
                           .device = spec.fit.device};
  try {
    const auto receive = [&](const Draw& draw) {
      if (monitor.interrupted()) throw Interruption();
      recorder.record(draw);
    };
    ppl::simulate(translate(spec.statements, inputs), options, receive, fixed);
  } catch (const Interruption&) {
    return {};
  }
  recorder.commit();
  return files;
}

}  // namespace ppl::spec
