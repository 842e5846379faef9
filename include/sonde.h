/* Sonde's C API: profile this process from its own code. docs/api.md has examples.
 *
 * Link with -lsonde. libsonde-profile.so must be in the same folder, and is loaded by the first sonde_start.
 * Every function may be called from any thread, but not from a signal handler. Text is UTF-8. Times are
 * microseconds, and moments count from 1970.
 *
 * This interface is stable. Later releases add functions, enumerators, and fields at the end of the
 * structures that Sonde allocates or that begin with their size. */

#ifndef SONDE_H
#define SONDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_API __attribute__((visibility("default")))

/* A call that fails has changed nothing. */
typedef enum sonde_status {
  SONDE_OK = 0,
  SONDE_ERROR_ALREADY_STARTED = 1,
  SONDE_ERROR_NOT_STARTED = 2,
  SONDE_ERROR_BAD_INTERVAL = 3,
  SONDE_ERROR_SEGMENT_NOT_HELD = 4, /* it has been handed back already, or was never taken */
  SONDE_ERROR_SHUT_DOWN = 5,        /* the runtime or the process is ending, or this is a forked child */
  SONDE_ERROR_BAD_ARGUMENT = 6,
  SONDE_ERROR_BUFFER_TOO_SMALL = 7,
  SONDE_ERROR_NOT_FOUND = 8,
  SONDE_ERROR_NOT_STREAMING = 9,
  SONDE_ERROR_UNSUPPORTED = 10, /* this runtime lacks the event, or has profiling switched off */
  SONDE_ERROR_FILE = 11,
  SONDE_ERROR_INTERNAL = 12 /* out of memory, threads or descriptors, or libsonde-profile.so is missing */
} sonde_status;

/* The cause and the fix of this thread's last error. Valid until its next. */
SONDE_API const char* sonde_last_error(void);

/* ---- Starting and stopping ---- */

typedef enum sonde_event {
  SONDE_EVENT_CPU = 1 << 0,
  SONDE_EVENT_WALL = 1 << 1,
  SONDE_EVENT_ALLOC = 1 << 2,
  SONDE_EVENT_HEAP = 1 << 3,
  SONDE_EVENT_SURVIVORS = 1 << 4,
  SONDE_EVENT_LOCK = 1 << 5,
  SONDE_EVENT_EXCEPTION = 1 << 6,
  SONDE_EVENT_COUNTERS = 1 << 16 /* the value of every counter, once a second. It has no tree. */
} sonde_event;

typedef struct sonde_options {
  uint32_t size;     /* of this structure */
  uint32_t events;   /* sonde_event values, or'ed together */
  int32_t interval;  /* of CPU time between samples, from 50 to 1,000,000 */
  uint32_t segments; /* 0 to keep samples for a profile; from 2 to 1,024 to stream them through that many */
} sonde_options;

#define SONDE_DEFAULT_OPTIONS \
  { sizeof(sonde_options), SONDE_EVENT_CPU, 4000, 0 }

typedef struct sonde_profile sonde_profile;

/* NULL stands for the default options. Under `sonde record --paused`, the command's options hold instead. */
SONDE_API sonde_status sonde_start(const sonde_options* options);
/* Neither fails when it has been done already. */
SONDE_API sonde_status sonde_pause(void);
SONDE_API sonde_status sonde_resume(void);
/* All since the start, without stopping. */
SONDE_API sonde_status sonde_snapshot(sonde_profile** profile);
/* With NULL, the profile is thrown away. */
SONDE_API sonde_status sonde_stop(sonde_profile** profile);
/* As sonde_profile_save. If the file cannot be written, sampling goes on and nothing is lost. */
SONDE_API sonde_status sonde_stop_to_file(const char* path, const char* format);

/* ---- Profiles ---- */

typedef struct sonde_node {
  uint32_t parent;    /* an earlier node. Node 0 is the root, which has no code and is its own parent. */
  uint32_t line;      /* of one of the function's samples, or 0 */
  const char* name;   /* never NULL, like the next two */
  const char* module; /* the assembly or the library */
  const char* file;
  uint64_t hit_count;   /* samples that end here */
  uint64_t self_weight; /* microseconds, bytes or a count, by event */
  uint64_t total_weight;
} sonde_node;

typedef enum sonde_state {
  SONDE_STATE_GC,
  SONDE_STATE_JIT,
  SONDE_STATE_INTERPRETED,
  SONDE_STATE_COMPILED,
  SONDE_STATE_NATIVE,
  SONDE_STATE_OTHER,
  SONDE_STATE_COUNT
} sonde_state;

/* One event of a profile. The four arrays of samples are in order of time. */
typedef struct sonde_tree {
  uint64_t start_time;
  uint64_t stop_time;
  uint64_t state_weights[SONDE_STATE_COUNT];
  uint64_t lost_samples; /* of every event */
  size_t node_count;
  const sonde_node* nodes;
  size_t sample_count;
  const uint32_t* samples;     /* nodes */
  const uint64_t* time_deltas; /* the first is from the start */
  const uint32_t* thread_ids;  /* the operating system's */
  const uint64_t* weights;
} sonde_tree;

/* The tree lives as long as the profile. With event 0, it is that of the first one recorded. */
SONDE_API sonde_status sonde_profile_tree(sonde_profile* profile, uint32_t event, const sonde_tree** tree);
/* `format` is "sonde" or one of `sonde export`'s. With NULL, it follows from the path's extension. A format
 * that holds one event gets `event`, as above. */
SONDE_API sonde_status sonde_profile_save(sonde_profile* profile, const char* path, const char* format,
                                          uint32_t event);
/* The same bytes, in memory. They live as long as the profile, or until its next export. */
SONDE_API sonde_status sonde_profile_export(sonde_profile* profile, const char* format, uint32_t event,
                                            const char** bytes, size_t* size);
SONDE_API void sonde_profile_free(sonde_profile* profile);

/* ---- Streaming ---- */

typedef enum sonde_frame_kind {
  SONDE_FRAME_MANAGED,
  SONDE_FRAME_INLINED,
  SONDE_FRAME_INTERPRETED,
  SONDE_FRAME_NATIVE,
  SONDE_FRAME_OTHER /* an object's type, a stub, or a mark such as [truncated] */
} sonde_frame_kind;

typedef struct sonde_frame {
  uint32_t kind;
  uint32_t code;
} sonde_frame;

typedef struct sonde_sample {
  uint32_t size; /* to the next sample */
  uint32_t event;
  uint64_t time;
  uint64_t weight;
  uint32_t thread; /* for sonde_get_thread */
  uint32_t labels; /* for sonde_get_label */
  uint64_t frame_count;
  const sonde_frame* frames; /* leaf first, and inside the segment */
} sonde_sample;

typedef struct sonde_segment {
  uint64_t id;               /* never used twice */
  const sonde_sample* first; /* NULL when no segment is waiting */
  size_t sample_count;
  uint64_t lost_samples; /* since the start */
} sonde_segment;

static inline const sonde_sample* sonde_next_sample(const sonde_sample* sample) {
  return (const sonde_sample*)((const char*)sample + sample->size);
}

/* Samples go into a segment of 256 KiB until it is full or is completed. With none free, they are dropped and
 * counted. This one completes the segment that is being written, with every sample taken so far. */
SONDE_API sonde_status sonde_complete_segment(void);
/* The oldest completed segment, in place. It stays valid until it is handed back, through any stop or start.
 * After a stop, the last ones can still be taken. */
SONDE_API sonde_status sonde_take_segment(sonde_segment* segment);
SONDE_API sonde_status sonde_hand_back_segment(uint64_t id);

/* Look-ups for streamed samples. They answer until the next start, also for threads that have ended and code
 * that has unloaded.
 *
 * For text, `*size` is the buffer's size, and becomes the size that is needed, with the NUL. Ask with a NULL
 * buffer and a size of 0, which gives SONDE_ERROR_BUFFER_TOO_SMALL and every other result. */

typedef struct sonde_thread {
  uint64_t runtime_id; /* 0 for a native thread */
  uint32_t os_id;
  uint32_t domain; /* for sonde_get_domain; 0 for a native thread */
} sonde_thread;

typedef enum sonde_frame_part {
  SONDE_PART_FUNCTION,
  SONDE_PART_TYPE,
  SONDE_PART_ASSEMBLY,
  SONDE_PART_FILE
} sonde_frame_part;

SONDE_API sonde_status sonde_get_thread(uint32_t id, sonde_thread* thread, char* name, size_t* size);
SONDE_API sonde_status sonde_get_domain(uint32_t id, uint32_t* process_id, char* name, size_t* size);
SONDE_API sonde_status sonde_get_frame(sonde_frame frame, sonde_frame_part part, uint32_t* line, char* text,
                                       size_t* size);
SONDE_API sonde_status sonde_get_label(uint32_t labels, const char* key, char* value, size_t* size);

/* ---- Labels and markers ----
 * These work with any recording, also one that `sonde record` makes, and are harmless with none. */

/* A set of labels, which lasts as long as the process. 0 is the empty one. */
typedef uint32_t sonde_labels;

/* `base` with one label added or replaced. Keys and values are at most 256 bytes. Past 65,536 sets, new
 * values all read "[too many values]". */
SONDE_API sonde_status sonde_make_labels(sonde_labels base, const char* key, const char* value,
                                         sonde_labels* labels);
/* Labels this thread's samples from now on. Returns the set that it had. */
SONDE_API sonde_labels sonde_set_labels(sonde_labels labels);
/* Adds the labels trace_id and span_id, as W3C Trace Context spells these numbers. A span of 0 removes them.
 */
SONDE_API void sonde_set_span(uint64_t trace_high, uint64_t trace_low, uint64_t span);

/* Puts a marker on the timeline, which began `duration` ago. */
SONDE_API sonde_status sonde_mark(const char* name, uint64_t duration);

/* ---- Counters ----
 * Those of the process, the runtime and the program, with or without a recording. An index never changes. */

typedef enum sonde_counter_type {
  SONDE_COUNTER_INT32,
  SONDE_COUNTER_UINT32,
  SONDE_COUNTER_WORD, /* intptr_t */
  SONDE_COUNTER_INT64,
  SONDE_COUNTER_UINT64,
  SONDE_COUNTER_DOUBLE,
  SONDE_COUNTER_STRING,       /* `size` bytes, with the NUL */
  SONDE_COUNTER_TIME_INTERVAL /* int64_t microseconds */
} sonde_counter_type;

typedef enum sonde_variance {
  SONDE_COUNTER_VARIABLE,
  SONDE_COUNTER_MONOTONIC,
  SONDE_COUNTER_CONSTANT
} sonde_variance;

typedef struct sonde_counter {
  const char* name;
  const char* section; /* such as "process", "Mono GC", or the name of a Meter or an EventSource */
  const char* unit;    /* such as "bytes", "count", "us" or "100ns"; may be empty */
  const char* tags;    /* "key=value,key=value"; may be empty */
  uint32_t type;       /* a sonde_counter_type */
  uint32_t variance;   /* a sonde_variance */
  size_t size;         /* of a value */
} sonde_counter;

/* Also finds those that are new since the last call. */
SONDE_API sonde_status sonde_count_counters(size_t* count);
/* The counter lives as long as the process. */
SONDE_API sonde_status sonde_get_counter(size_t index, const sonde_counter** counter);
/* The current value, in the counter's type. .NET's own have one only while counters are being recorded, and
 * otherwise give SONDE_ERROR_NOT_FOUND. */
SONDE_API sonde_status sonde_sample_counter(size_t index, void* value, size_t size);

/* It may be called on any thread, and must not wait or call this API. */
typedef void (*sonde_read_counter)(void* value, void* data);
/* Adds a counter for good. With a NULL `read`, the value is at `data`. Only the name is needed, and only a
 * string needs a size. */
SONDE_API sonde_status sonde_register_counter(const sonde_counter* counter, sonde_read_counter read,
                                              void* data);

#ifdef __cplusplus
}
#endif

#endif
