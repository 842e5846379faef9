/* Spends a fifth of a second in `spin` on each of two threads. */

#include <pthread.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) static void spin(void) {
  for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 200000000;
       clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used)) {
    for (int i = 0; i < 1000000; ++i) sink += i;
  }
}

static void* in_thread(void* unused) {
  spin();
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  spin();
  return pthread_join(thread, NULL);
}
