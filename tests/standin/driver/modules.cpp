// The stand-in driver's modules and launches.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "tests/standin/entry_points.hpp"
#include "tests/standin/files.hpp"
#include "tests/standin/image.hpp"
#include "tests/standin/queue.hpp"

namespace ppl::standin {
namespace {

using namespace driver_error;

void check_compatible(const Image& image) {
  const int card = settings().capability;
  const int driver = settings().driver_version;
  // A cubin serves later cards of its own major version, and PTX serves all later cards.
  require(image.architecture <= card && (image.is_ptx || image.architecture / 10 == card / 10),
          no_binary_for_gpu, "code for architecture {} cannot run on {}", image.architecture, card);
  // Minor versions are compatible for cubins, but not for PTX.
  if (image.is_ptx && image.nvrtc_version > driver) throw Refusal{unsupported_ptx_version};
  if (image.nvrtc_version / 1000 > driver / 1000) throw Refusal{invalid_image};
}

/// Keeps the module's text for the real NVRTC, if PPL_STANDIN_SOURCES names a folder.
void save_recipe(const std::string& recipe) {
  const char* chosen = std::getenv("PPL_STANDIN_SOURCES");
  if (chosen == nullptr) return;
  const std::filesystem::path folder = chosen;
  const auto file = folder / fmt::format("{:016x}.cu", std::hash<std::string>()(recipe));
  // Other tests may be saving the same text at this moment.
  const auto draft = folder / fmt::format("{}.draft", getpid());
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const bool written = write_file(draft, recipe);
  std::filesystem::rename(draft, file, error);
  require(written && !error, unknown, "cannot write {}", file.string());
}

std::shared_ptr<void> load(const std::string& shared_object) {
  // The loader knows a library by its path, so the descriptor stays open while it is loaded.
  const int descriptor = memfd_create("module", MFD_CLOEXEC);
  const std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  void* library = write_file(path, shared_object) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  if (library == nullptr) {
    close(descriptor);
    const char* cause = dlerror();
    throw Refusal{invalid_image, cause != nullptr ? cause : "cannot write " + path};
  }
  return {library, [descriptor](void* loaded) {
            dlclose(loaded);
            close(descriptor);
          }};
}

/// The first that the text declares, since all of a module's kernels have the same.
int launch_bound(const std::string& text) {
  constexpr std::string_view mark = "__launch_bounds__(";
  const std::size_t at = text.find(mark);
  return at == std::string::npos ? most_threads : std::stoi(text.substr(at + mark.size(), 10));
}

Function& function_at(const void* handle) {
  Function& function = state().functions.at(handle);
  in_current_context(state().modules, function.module);
  return function;
}

void run_kernel(const void* function, const Node& shape, Address arena, long long round) {
  Entry entry = function_at(function).entry;
  entry.round = round;
  if (!settings().runs_kernels) return;
  const auto fault = run_grid(entry, shape, device_bytes(arena, 0).data(), settings().order);
  const bool overrun = block_at(state().allocations, arena)->second.memory->margins_were_written();
  if (fault) throw Refusal{launch_failed, *fault};
  require(!overrun, illegal_address, "a write fell outside the allocation");
}

}  // namespace

extern "C" {

Status cuModuleLoadData(api::Module* module, const void* image) {
  return call(__func__, [&] {
    const std::shared_ptr<Context>& context = working_context();
    require(image != nullptr, invalid_value, "the image is null");
    const std::optional<Image> contents = unpack(static_cast<const char*>(image));
    if (!contents) throw Refusal{invalid_image};
    check_compatible(*contents);
    save_recipe(contents->recipe);
    state().modules.add(*module,
                        {{context}, load(contents->shared_object), launch_bound(contents->recipe)});
  });
}

Status cuModuleUnload(api::Module module) {
  return call_to_the_end(__func__, [&] {
    const Module& loaded = in_current_context(state().modules, module);
    require_no_capture();
    finish_current_context();
    for (const auto& [name, function] : loaded.functions) state().functions.remove(function);
    state().modules.remove(module);
  });
}

Status cuModuleGetFunction(api::Function* function, api::Module module, const char* name) {
  return call(__func__, [&] {
    working_context();
    Module& loaded = in_current_context(state().modules, module);
    if (!loaded.functions.contains(name)) {
      void* library = loaded.library.get();
      const Entry entry{reinterpret_cast<void (*)(std::byte*, long long)>(dlsym(library, name)),
                        static_cast<Link*>(dlsym(library, "standin_link")),
                        static_cast<std::byte**>(dlsym(library, "standin_shared"))};
      if (entry.function == nullptr) throw Refusal{not_found};
      state().functions.add(loaded.functions[name], {module, name, entry});
    }
    *function = static_cast<api::Function>(loaded.functions[name]);
  });
}

Status cuFuncSetAttribute(api::Function function, int attribute, int value) {
  return call(__func__, [&] {
    constexpr int max_dynamic_shared_size_bytes = 8;
    require(attribute == max_dynamic_shared_size_bytes, invalid_value,
            "the stand-in has no attribute {}", attribute);
    require(value >= 0 && value <= settings().shared_bytes, invalid_value,
            "a block cannot have {} bytes of shared memory", value);
    function_at(function).shared_limit = value;
  });
}

Status cuLaunchKernel(api::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      api::Stream stream, void** parameters, void** extra) {
  return call(__func__, [&] {
    const Function& kernel = function_at(function);
    const unsigned bound = state().modules.at(kernel.module).launch_bound;
    require(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1, invalid_value,
            "the stand-in launches along x only");
    require(grid_x >= 1 && grid_x <= INT_MAX, invalid_value, "a grid cannot have {} blocks",
            grid_x);
    require(block_x >= 1 && block_x <= bound && block_x <= most_threads, invalid_value,
            "a block of {} cannot have {} threads", kernel.name, block_x);
    require(shared_bytes <= kernel.shared_limit, invalid_value,
            "{} asks for {} bytes of shared memory, but has opted in to {}", kernel.name,
            shared_bytes, kernel.shared_limit);
    require(parameters != nullptr && extra == nullptr, invalid_value,
            "the arena must be passed in the array of parameters");
    const Address arena = *static_cast<const Address*>(parameters[0]);
    const long long round = *static_cast<const long long*>(parameters[1]);
    device_bytes(arena, 0);
    const Node shape{kernel.name, static_cast<int>(grid_x), static_cast<int>(block_x),
                     shared_bytes};
    enqueue(stream, {shape, [=] { run_kernel(function, shape, arena, round); }});
  });
}

}  // extern "C"
}  // namespace ppl::standin
