// Built twice, as libRed.so and libBlue.so, which the loader puts at the same address in turn.

extern "C" [[gnu::visibility("default")]] long COLOUR_CODE(long count) {
  volatile long sum = 0;
  unsigned long x = 1;
  for (long i = 0; i < count; ++i) sum = static_cast<long>(x = x * 6364136223846793005 + i);
  return sum;
}
