// A lock for an object that Python threads share, which neither a signal handler nor a fork can turn into a deadlock.
#pragma once

#include <unistd.h>

#include <mutex>
#include <thread>

#include "library.hpp"

namespace gridfold::python {

/// The GIL guards all but the mutex.
class call_lock {
 public:
  /// What a call does to the object. One that `extends` leaves it whole whenever a signal handler can run.
  enum class use : uint8_t { reads, extends, rewrites };

  class scope {
   public:
    scope(call_lock& lock, use wanted) : lock_(lock) {
      if (lock.holder_ == std::this_thread::get_id() && lock.process_ == getpid()) {
        if (wanted == use::reads && lock.use_ != use::rewrites) return;
        throw std::runtime_error("gridfold: the accumulator is in use by the call that this one interrupted");
      }
      held_ = std::unique_lock(lock.mutex_, std::try_to_lock);
      if (!held_ && lock.process_ != getpid()) {
        throw std::runtime_error("gridfold: another thread was using the accumulator when this process was forked");
      }
      if (!held_) {
        const nb::gil_scoped_release released;  // Whoever has the lock may need the GIL.
        held_.lock();
      }
      lock.holder_ = std::this_thread::get_id();
      lock.process_ = getpid();
      lock.use_ = wanted;
    }

    ~scope() {
      if (held_) lock_.holder_ = {};
    }

    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;

   private:
    call_lock& lock_;
    std::unique_lock<std::mutex> held_;
  };

 private:
  std::mutex mutex_;
  std::thread::id holder_;
  pid_t process_ = 0;  ///< Of the last holder.
  use use_ = use::reads;
};

}  // namespace gridfold::python
