#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "io/matrix.hpp"
#include "ppl/version.hpp"

namespace ppl::cli {
namespace {

struct FitFlag {
  const char* key;
  const char* value;
  const char* help;
  bool affects_simulation = false;
};

// Their values stay text here. The spec checks them, so a flag and a key fail alike.
constexpr std::array fit_flags = {
    FitFlag{"guide", "NAME", "map, mean-field (the default), low-rank, full-rank or laplace"},
    FitFlag{"blocks", "PLATE", "Make the guide full-rank within each element of this plate"},
    FitFlag{"particles", "N", "Draws a step (default: 1)"},
    FitFlag{"steps", "N", "Run this many steps"},
    FitFlag{"epochs", "N", "Pass over the data this often (default: 100, and at least 2000 steps)"},
    FitFlag{"learning_rate", "RATE", "Plain Adam at this rate (default: from 0.05 down to 0)"},
    FitFlag{"seed", "N", "Seed of all randomness (default: 0)", true},
    FitFlag{"threads", "N", "Threads to use (default: one for each core)", true},
    FitFlag{"precision", "TYPE", "float32 (the default) or float64", true},
    FitFlag{"device", "NAME", "auto (the default), cpu, cuda or cuda:N", true},
    FitFlag{"memory", "SIZE", "A budget for the arena, such as 512MiB"},
};

constexpr const char* examples = R"(Examples:
  ppl simulate examples/demo.toml --out demo
  ppl plan demo/spec.toml
  ppl fit demo/spec.toml --out demo/fit --epochs 50
  ppl fit examples/cells.toml --set data.counts.file=mine.h5ad --out results
  ppl inspect mine.h5ad --layer counts
  ppl devices --check)";

std::string flag_of(const char* key) {
  std::string flag = fmt::format("--{}", key);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

void add_command(CLI::App& app, Request& request, Request::Command kind, const char* name,
                 const char* help) {
  CLI::App* command = app.add_subcommand(name, help);
  command->callback([&request, kind] { request.command = kind; });
  command->add_option("SPEC", request.spec, "The spec, a TOML file")->required()->type_name("");
  if (kind == Request::Command::Plan) {
    command->add_flag("--json", request.json, "Print JSON");
  } else {
    command->add_option("--out", request.out, "The folder to write")->required()->type_name("DIR");
    command->add_flag("--force", request.force, "Replace earlier results there");
  }

  const auto set = [&request](const std::vector<std::string>& assignments) {
    for (const std::string& assignment : assignments) request.overrides.push_back({assignment});
  };
  // Without this, --set would take SPEC as a second assignment, and split [1,2] at its commas.
  command->add_option_function<std::vector<std::string>>("--set", set, "Override a key of the spec")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");

  for (const FitFlag& flag : fit_flags) {
    if (kind == Request::Command::Simulate && !flag.affects_simulation) continue;
    const std::string option = flag_of(flag.key);
    const auto assign = [&request, flag, option](const std::string& value) {
      request.overrides.push_back({fmt::format("fit.{}={}", flag.key, value), option});
    };
    command->add_option_function<std::string>(option, assign, flag.help)->type_name(flag.value);
  }
}

void add_inspect_command(CLI::App& app, Request& request) {
  CLI::App* command = app.add_subcommand("inspect", "Say what a data file holds, as it is read");
  command->callback([&request] { request.command = Request::Command::Inspect; });
  command->add_option("FILE", request.file, "A data file, or a 10x folder")
      ->required()
      ->type_name("");
  command->add_flag("--json", request.json, "Print JSON");
  for (const io::TextOption& option : io::text_options) {
    command->add_option(flag_of(option.key), request.options.*option.value, option.help)
        ->type_name("NAME");
  }
  command->add_flag("--transpose", request.options.transpose, "Swap rows and columns");
}

void add_devices_command(CLI::App& app, Request& request) {
  CLI::App* command = app.add_subcommand("devices", "List the devices of this machine");
  command->callback([&request] { request.command = Request::Command::Devices; });
  command->add_flag("--check", request.check, "Compare a small step on each GPU with the CPU");
}

/// CLI11 reports what is missing before what it did not recognise, which is the likelier cause.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  spec::Names valid;
  if (app.get_subcommands().empty()) {
    for (const CLI::App* command : app.get_subcommands({})) valid.push_back(command->get_name());
    if (unknown.empty())
      return fmt::format("name a command: {}; see ppl --help", spec::listed(valid, "or"));
    return fmt::format("unknown command \"{}\"{}", unknown.front(),
                       spec::suggestion(unknown.front(), valid));
  }

  const CLI::App& command = *app.get_subcommands().front();
  const std::string help = fmt::format("; see ppl {} --help", command.get_name());
  if (unknown.empty()) return error.what() + help;
  for (const CLI::Option* option : command.get_options()) valid.push_back(option->get_name());
  const std::string hint = spec::did_you_mean(unknown.front(), valid);
  return fmt::format("unexpected argument \"{}\"{}", unknown.front(), hint.empty() ? help : hint);
}

}  // namespace

std::optional<Request> parse_arguments(int argc, const char* const* argv) {
  using Command = Request::Command;
  Request request;
  CLI::App app("Fits probabilistic models by stochastic variational inference.", "ppl");
  app.set_version_flag("--version", fmt::format("ppl {}", version));
  app.require_subcommand(1);
  app.footer(examples);
  add_command(app, request, Command::Fit, "fit", "Fit a spec, and write its results");
  add_command(app, request, Command::Plan, "plan", "Check a spec, and print its sites and memory");
  add_command(app, request, Command::Simulate, "simulate", "Draw data from a spec's model");
  add_inspect_command(app, request);
  add_devices_command(app, request);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(explain(app, error));
  }
  return request;
}

}  // namespace ppl::cli
