// The stand-in NVRTC. Of the options it reads only the architecture; the real one judges the rest
// when it compiles the same text after the suites.
#include <algorithm>
#include <cstdlib>

#include "tests/standin/entry_points.hpp"
#include "tests/standin/error_names.hpp"
#include "tests/standin/host_compiler.hpp"
#include "tests/standin/image.hpp"
#include "tests/standin/state.hpp"

namespace ppl::standin {
namespace {

using namespace nvrtc_error;

/// Those of CUDA 12.0 and 13.0.
std::vector<int> supported_architectures() {
  if (settings().nvrtc_version < 13000)
    return {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
  return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
}

Image image_for(const std::string& source, std::span<const char* const> options) {
  Image image{.nvrtc_version = settings().nvrtc_version, .recipe = "//"};
  for (const std::string option : options) {
    if (option.starts_with("--gpu-architecture=") || option.starts_with("-arch=")) {
      const std::string target = option.substr(option.find('=') + 1);
      image.is_ptx = target.starts_with("compute_");
      require(image.is_ptx || target.starts_with("sm_"), invalid_option, "{} is unknown", option);
      image.architecture =
          static_cast<int>(std::strtol(&target[target.find('_') + 1], nullptr, 10));
    } else {
      image.recipe += " " + option;
    }
  }
  require(std::ranges::count(supported_architectures(), image.architecture) == 1, invalid_option,
          "the options name no supported architecture");
  image.recipe += "\n" + source;
  return image;
}

/// The log and PTX are text, and come with their terminator.
std::span<const char> terminated(const std::string& text) {
  return {text.c_str(), text.size() + 1};
}

std::span<const char> ptx_of(api::Source source) {
  const std::string& ptx = state().programs.at(source).ptx;
  require(!ptx.empty(), invalid_program, "the stand-in has PTX only for a virtual architecture");
  return terminated(ptx);
}

}  // namespace

extern "C" {

const char* nvrtcGetErrorString(Status error) {
  static const ErrorNames names =
      spelled("NVRTC_ERROR_", {STANDIN_NVRTC_ERRORS(STANDIN_ERROR_NAME)});
  return names.contains(error) ? names.at(error).c_str() : "NVRTC_ERROR unknown";
}

Status nvrtcVersion(int* major, int* minor) {
  return call(__func__, [&] {
    *major = settings().nvrtc_version / 1000;
    *minor = settings().nvrtc_version % 1000 / 10;
  });
}

Status nvrtcGetNumSupportedArchs(int* count) {
  return call(__func__, [&] { *count = static_cast<int>(supported_architectures().size()); });
}

Status nvrtcGetSupportedArchs(int* architectures) {
  return call(__func__, [&] { std::ranges::copy(supported_architectures(), architectures); });
}

Status nvrtcCreateProgram(api::Source* source, const char* text, const char* /*name*/, int headers,
                          const char* const* /*header_texts*/,
                          const char* const* /*header_names*/) {
  return call(__func__, [&] {
    require(text != nullptr && headers == 0, invalid_input, "expected a text and no headers");
    state().programs.add(*source, {text});
  });
}

Status nvrtcDestroyProgram(api::Source* source) {
  return call_to_the_end(__func__, [&] {
    state().programs.remove(*source);
    *source = nullptr;
  });
}

Status nvrtcCompileProgram(api::Source source, int count, const char* const* options) {
  return call(__func__, [&] {
    Compilation& program = state().programs.at(source);
    Image image = image_for(program.source, std::span(options, count));
    const HostCode& code = compile_for_host(program.source);
    program.log = code.log;
    if (code.shared_object.empty()) throw Refusal{compilation};
    image.shared_object = code.shared_object;
    (image.is_ptx ? program.ptx : program.cubin) = pack(image);
  });
}

Status nvrtcGetProgramLogSize(api::Source source, std::size_t* bytes) {
  return call(__func__, [&] { *bytes = terminated(state().programs.at(source).log).size(); });
}

Status nvrtcGetProgramLog(api::Source source, char* log) {
  return call(__func__,
              [&] { std::ranges::copy(terminated(state().programs.at(source).log), log); });
}

Status nvrtcGetCUBINSize(api::Source source, std::size_t* bytes) {
  return call(__func__, [&] { *bytes = state().programs.at(source).cubin.size(); });
}

Status nvrtcGetCUBIN(api::Source source, char* cubin) {
  return call(__func__, [&] { std::ranges::copy(state().programs.at(source).cubin, cubin); });
}

Status nvrtcGetPTXSize(api::Source source, std::size_t* bytes) {
  return call(__func__, [&] { *bytes = ptx_of(source).size(); });
}

Status nvrtcGetPTX(api::Source source, char* ptx) {
  return call(__func__, [&] { std::ranges::copy(ptx_of(source), ptx); });
}

}  // extern "C"
}  // namespace ppl::standin
