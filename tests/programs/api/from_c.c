/* The C API, from C. `from_c NAME` runs one scenario, which checks its own results. */

#include <pthread.h>
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == SONDE_OK)

static void fail(int line, const char* condition) {
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, sonde_last_error());
  _exit(1);
}

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void burn(long milliseconds) {
  struct timespec start;
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (int i = 0; i < 1000000; ++i) sink = sink * 3 + 1;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < milliseconds);
}

/* The additions keep the compiler from merging them. */
__attribute__((noinline)) void outside(void) { burn(60), sink += 1; }
__attribute__((noinline)) void inside(void) { burn(200), sink += 2; }
__attribute__((noinline)) void deep(int depth) { depth > 0 ? deep(depth - 1) : burn(500), sink += 3; }

static uint64_t weight_of(const sonde_tree* tree, const char* name) {
  uint64_t weight = 0;
  for (size_t i = 0; i < tree->node_count; ++i)
    weight += strcmp(tree->nodes[i].name, name) == 0 ? tree->nodes[i].total_weight : 0;
  return weight;
}

static int near(uint64_t weight, uint64_t expected) {
  return weight > expected * 85 / 100 && weight < expected * 115 / 100;
}

static void window(void) {
  sonde_options options = SONDE_DEFAULT_OPTIONS;
  sonde_profile* early = NULL;
  sonde_profile* profile = NULL;
  const sonde_tree* tree = NULL;
  options.events |= SONDE_EVENT_WALL;
  outside();
  OK(sonde_start(&options));
  inside();
  OK(sonde_pause());
  outside();
  usleep(200000);
  OK(sonde_resume());
  OK(sonde_snapshot(&early));
  inside();
  usleep(200000);
  OK(sonde_stop(&profile));
  outside();

  OK(sonde_profile_tree(early, 0, &tree));
  CHECK(near(weight_of(tree, "inside"), 200000));
  OK(sonde_profile_tree(profile, SONDE_EVENT_WALL, &tree));
  CHECK(near(weight_of(tree, "usleep"), 200000) && weight_of(tree, "outside") == 0);
  OK(sonde_profile_tree(profile, SONDE_EVENT_CPU, &tree));
  CHECK(near(weight_of(tree, "inside"), 400000) && weight_of(tree, "outside") == 0);
  CHECK(tree->state_weights[SONDE_STATE_NATIVE] == tree->nodes[0].total_weight && tree->lost_samples == 0);
  uint64_t time = tree->start_time;
  uint64_t hits = 0;
  for (size_t i = 0; i < tree->node_count; ++i) hits += tree->nodes[i].hit_count;
  for (size_t i = 0; i < tree->sample_count; ++i) {
    time += tree->time_deltas[i];
    CHECK(tree->thread_ids[i] == (uint32_t)getpid() && tree->nodes[tree->samples[i]].hit_count > 0);
  }
  CHECK(hits == tree->sample_count && time > tree->start_time + 600000 && time < tree->stop_time - 150000);
  CHECK(sonde_profile_tree(profile, SONDE_EVENT_ALLOC, &tree) == SONDE_ERROR_NOT_FOUND);
  CHECK(sonde_profile_save(profile, "out.unknown", NULL, 0) == SONDE_ERROR_BAD_ARGUMENT);
  OK(sonde_profile_save(profile, "window.html", NULL, 0));
  sonde_profile_free(early);
  sonde_profile_free(profile);
}

static void errors(void) {
  sonde_options options = SONDE_DEFAULT_OPTIONS;
  sonde_segment segment;
  int status = 0;
  CHECK(sonde_stop(NULL) == SONDE_ERROR_NOT_STARTED && sonde_pause() == SONDE_ERROR_NOT_STARTED);
  for (options.interval = -1; options.interval < 50; options.interval += 25)
    CHECK(sonde_start(&options) == SONDE_ERROR_BAD_INTERVAL);
  CHECK(strstr(sonde_last_error(), "from 50 to") != NULL);
  options.interval = 1000;
  options.events = SONDE_EVENT_ALLOC;
  CHECK(sonde_start(&options) == SONDE_ERROR_UNSUPPORTED);
  OK(sonde_start(NULL));
  CHECK(sonde_start(NULL) == SONDE_ERROR_ALREADY_STARTED);
  CHECK(sonde_take_segment(&segment) == SONDE_ERROR_NOT_STREAMING &&
        sonde_snapshot(NULL) == SONDE_ERROR_BAD_ARGUMENT);
  inside();
  if (fork() == 0) exit(sonde_stop(NULL));
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == SONDE_ERROR_SHUT_DOWN);
  CHECK(sonde_stop_to_file("no/such/folder.sonde", NULL) == SONDE_ERROR_FILE);
  inside();
  OK(sonde_mark("a marker", 1000));
  OK(sonde_stop_to_file("errors.sonde", NULL));
  CHECK(sonde_stop(NULL) == SONDE_ERROR_NOT_STARTED);
}

static void* labelled_work(void* os_id) {
  sonde_labels labels = 0;
  *(long*)os_id = syscall(SYS_gettid);
  pthread_setname_np(pthread_self(), "short-lived");
  OK(sonde_make_labels(0, "job", "first", &labels));
  OK(sonde_make_labels(labels, "job", "second", &labels));
  CHECK(sonde_set_labels(labels) == 0);
  sonde_set_span(1, 0xABC, 0xDEF);
  inside();
  return NULL;
}

static void streaming(void) {
  sonde_options options = SONDE_DEFAULT_OPTIONS;
  sonde_segment held;
  sonde_segment segment;
  sonde_thread thread;
  pthread_t worker;
  long os_id = 0;
  char text[64];
  size_t size = 0;
  options.segments = 2;
  OK(sonde_start(&options));
  pthread_create(&worker, NULL, labelled_work, &os_id);
  pthread_join(worker, NULL);
  OK(sonde_complete_segment());
  OK(sonde_take_segment(&held));
  CHECK(held.sample_count > 5 && held.lost_samples == 0);
  const sonde_sample* sample = held.first;
  for (size_t i = 0; i < held.sample_count / 2; ++i) sample = sonde_next_sample(sample);

  /* With one segment held and the other full, samples are dropped, and the program goes on. */
  deep(1500);
  OK(sonde_complete_segment());
  OK(sonde_take_segment(&segment));
  CHECK(segment.sample_count > 5 && segment.lost_samples > 5);
  OK(sonde_hand_back_segment(segment.id));
  CHECK(sonde_hand_back_segment(segment.id) == SONDE_ERROR_SEGMENT_NOT_HELD);
  inside();
  OK(sonde_stop(NULL));
  OK(sonde_take_segment(&segment));
  CHECK(segment.sample_count > 5);
  OK(sonde_take_segment(&segment));
  CHECK(segment.first == NULL);

  CHECK(sonde_get_thread(sample->thread, &thread, NULL, &size) == SONDE_ERROR_BUFFER_TOO_SMALL &&
        size == sizeof "short-lived");
  OK(sonde_get_thread(sample->thread, &thread, text, &size));
  CHECK(strcmp(text, "short-lived") == 0 && thread.os_id == os_id && thread.runtime_id == 0 &&
        sample->event == SONDE_EVENT_CPU);
  OK(sonde_get_frame(sample->frames[sample->frame_count - 3], SONDE_PART_FUNCTION, NULL, text,
                     (size = sizeof text, &size)));
  CHECK(strcmp(text, "labelled_work") == 0 && sample->frames[0].kind == SONDE_FRAME_NATIVE);
  OK(sonde_get_label(sample->labels, "job", text, (size = sizeof text, &size)));
  CHECK(strcmp(text, "second") == 0);
  OK(sonde_get_label(sample->labels, "trace_id", text, (size = sizeof text, &size)));
  CHECK(strcmp(text, "00000000000000010000000000000abc") == 0);
  CHECK(sonde_get_thread(999, &thread, text, &size) == SONDE_ERROR_NOT_FOUND);

  OK(sonde_start(&options));
  CHECK(sample->frame_count >= 4);
  OK(sonde_hand_back_segment(held.id));
}

static void read_name(void* value, void* data) { memcpy(value, data, 8); }

static void counters(void) {
  static int32_t depth = -3;
  const sonde_counter number = {.name = "depth", .type = SONDE_COUNTER_INT32};
  const sonde_counter text = {.name = "name",
                              .section = "shop",
                              .type = SONDE_COUNTER_STRING,
                              .variance = SONDE_COUNTER_CONSTANT,
                              .size = 8};
  size_t before = 0;
  size_t count = 0;
  OK(sonde_count_counters(&before));
  OK(sonde_register_counter(&number, NULL, &depth));
  OK(sonde_register_counter(&text, read_name, "too long a name"));
  CHECK(sonde_register_counter(&number, NULL, &depth) == SONDE_ERROR_BAD_ARGUMENT);
  OK(sonde_count_counters(&count));
  CHECK(before >= 10 && count == before + 2);

  const sonde_counter* found = NULL;
  int32_t value = 0;
  char name[8];
  OK(sonde_get_counter(before, &found));
  CHECK(strcmp(found->section, "program") == 0 && found->size == 4);
  OK(sonde_sample_counter(before, &value, sizeof value));
  OK(sonde_sample_counter(before + 1, name, sizeof name));
  CHECK(value == -3 && strcmp(name, "too lon") == 0);
  CHECK(sonde_sample_counter(before + 1, &value, sizeof value) == SONDE_ERROR_BUFFER_TOO_SMALL);
  CHECK(sonde_get_counter(count, &found) == SONDE_ERROR_NOT_FOUND);

  sonde_options options = SONDE_DEFAULT_OPTIONS;
  options.events = SONDE_EVENT_COUNTERS;
  OK(sonde_start(&options));
  depth = 12;
  OK(sonde_stop_to_file("counters.sonde", NULL));
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  if (strcmp(arguments[1], "window") == 0) window();
  if (strcmp(arguments[1], "errors") == 0) errors();
  if (strcmp(arguments[1], "streaming") == 0) streaming();
  if (strcmp(arguments[1], "counters") == 0) counters();
  return puts("done") < 0;
}
