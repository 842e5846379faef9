// Built without frame pointers, and using rbp as an ordinary register, as distributions' libraries are.

namespace sandwich {

using Callback = long (*)(long);

[[gnu::always_inline]] inline long stir(long x) {
  for (int i = 0; i < 600; ++i) asm volatile("imul $31, %0" : "+r"(x));  // stir line
  return x;
}

[[gnu::noinline]] long inner(Callback callback, long x) {
  asm volatile("mov $0xBAD, %%rbp" ::: "rbp");
  return stir(x) + callback(400);
}

// Realigning a stack of variable size makes the compiler describe the frame with DWARF expressions.
[[gnu::noinline]] long realigned(Callback callback, long x) {
  alignas(64) volatile long aligned[8] = {x};
  auto* variable = static_cast<volatile long*>(__builtin_alloca(8 + (x & 56)));
  variable[0] = aligned[0];
  return inner(callback, variable[0]) + aligned[1];
}

}  // namespace sandwich

extern "C" [[gnu::visibility("default")]] long sandwich_outer(sandwich::Callback callback) {
  long x = 1;
  for (int i = 0; i < 5000; ++i) x = sandwich::realigned(callback, x) & 0xFFFF;
  return x;
}
