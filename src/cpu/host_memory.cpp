// Refusing GPU memory on the CPU. A program can have some only if it has loaded CUDA's driver, so this asks that one.
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdint>

#include "gridfold/core/error.hpp"
#include "gridfold/cpu/loops.hpp"

namespace gridfold::detail {
namespace {

// From cuda.h, which a build without the toolkit does not have.
using get_pointer_attributes = int(unsigned count, const int* attributes, void** values, std::uintptr_t address);
constexpr int memory_type_attribute = 2;
constexpr int is_managed_attribute = 8;
constexpr unsigned device_memory_type = 2;

unsigned long long libraries_loaded_so_far() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* result) {
        *static_cast<unsigned long long*>(result) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

get_pointer_attributes* loaded_driver() {
  static std::atomic<get_pointer_attributes*> found{nullptr};
  static std::atomic<unsigned long long> searched_at{0};
  if (found != nullptr) return found;
  // dlopen searches the disk, so ask it again only after the program has loaded something.
  const unsigned long long loaded = libraries_loaded_so_far();
  if (loaded != searched_at) {
    if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
      found = reinterpret_cast<get_pointer_attributes*>(dlsym(driver, "cuPointerGetAttributes"));
    }
    searched_at = loaded;
  }
  return found;
}

}  // namespace

void check_on_host(const void* address, const char* what) {
  get_pointer_attributes* const ask = loaded_driver();
  if (ask == nullptr) return;
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  const int attributes[] = {memory_type_attribute, is_managed_attribute};
  void* answers[] = {&memory_type, &is_managed};
  if (ask(2, attributes, answers, reinterpret_cast<std::uintptr_t>(address)) != 0) return;
  if (memory_type == device_memory_type && is_managed == 0) {
    refuse(std::string("gf::cpu was given GPU memory for ") + what + "; use gf::gpu");
  }
}

}  // namespace gridfold::detail
