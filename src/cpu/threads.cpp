// OpenMP threads, and the floating-point state that they work in.
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <fstream>
#include <sstream>

#include "gridfold/cpu/loops.hpp"
#include "gridfold/system.hpp"

namespace gridfold {
namespace {

/// For a child that loads this library after the fork, when its parent may have used OpenMP through another.
bool has_forked_without_exec() noexcept {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  // The flags are the seventh field after the name, as proc_pid_stat(5) lists them, and the bit is PF_FORKNOEXEC.
  for (int skipped = 0; skipped < 6; ++skipped) fields >> line;
  unsigned flags = 0;
  fields >> flags;
  return (flags & 0x40) != 0;
}

// A child of fork has none of its parent's threads, and libgomp would wait for them for ever.
std::atomic<bool> is_forked_child{has_forked_without_exec()};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

}  // namespace

int cpu_threads() { return is_forked_child ? 1 : omp_get_max_threads(); }

namespace detail {

#ifdef __x86_64__
// Only SSE's state matters. <cfenv> would save and set the x87's too, which is a tenth of a short call.
default_float_environment::default_float_environment() : callers_(__builtin_ia32_stmxcsr()) {
  constexpr unsigned at_start = 0x1f80;
  constexpr unsigned flags = 0x3f;
  if ((callers_ & ~flags) != at_start) __builtin_ia32_ldmxcsr(at_start);
}

default_float_environment::~default_float_environment() {
  if (__builtin_ia32_stmxcsr() != callers_) __builtin_ia32_ldmxcsr(callers_);
}
#else
default_float_environment::default_float_environment() {
  std::fegetenv(&callers_);
  std::fesetenv(FE_DFL_ENV);
}

default_float_environment::~default_float_environment() { std::fesetenv(&callers_); }
#endif

void for_each_part(const cpu& executor, int parts, const std::function<void(int)>& work) {
  const int threads = std::min(parts, executor.threads == 0 || is_forked_child ? cpu_threads() : executor.threads);
  if (threads == 1) {
    for (int part = 0; part < parts; ++part) work(part);
    return;
  }

  std::atomic<int> next{0};
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const default_float_environment environment;
    try {
      for (int part = next++; part < parts; part = next++) work(part);
    } catch (...) {
      next = parts;
#pragma omp critical(gridfold_failure)
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace detail
}  // namespace gridfold
