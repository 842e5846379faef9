#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace sonde {

// The C library has this only from glibc 2.30.
inline pid_t own_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace sonde
