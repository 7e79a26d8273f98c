/* libnninfer: neural-network inference on any OpenCL device.
 *
 * The simple case is nninfer_open, nninfer_run, nninfer_close. The library never prints or exits,
 * and leaves the locale, signals and environment alone unless a function says otherwise.
 *
 * Structs that the caller fills begin with their own size, and zero in any other field means the
 * default. The library copies what it needs of them, unless a field says otherwise. Structs that
 * the library hands out are read through pointers and may grow at the end. Enums may gain
 * values. See docs/compatibility.md. */
#ifndef NNINFER_NNINFER_H
#define NNINFER_NNINFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(NNINFER_BUILDS_DLL)
#define NNINFER_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define NNINFER_API __attribute__((visibility("default")))
#else
#define NNINFER_API
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define NNINFER_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__)
#define NNINFER_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define NNINFER_PRINTF(text, first)
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define NNINFER_VERSION "0.2.0"

/* The version of the library that is linked, which may be newer than NNINFER_VERSION. */
NNINFER_API const char *nninfer_version(void);

/* ---- Errors ---- */

typedef enum nninfer_status {
    NNINFER_OK = 0,
    NNINFER_ERROR_ARGUMENT,  /* the call itself is wrong */
    NNINFER_ERROR_FILE,      /* a file cannot be read or written */
    NNINFER_ERROR_MODEL,     /* the model or its weights are invalid or unsupported */
    NNINFER_ERROR_INPUT,     /* the data does not suit the model */
    NNINFER_ERROR_PLAN,      /* the model does not fit the device in the way that was asked for */
    NNINFER_ERROR_NO_DEVICE, /* no OpenCL device matches */
    NNINFER_ERROR_DEVICE,    /* the device or its driver failed */
    NNINFER_ERROR_MEMORY,
    NNINFER_CANCELLED /* by the listener or by nninfer_cancel */
} nninfer_status;

/* Why this thread's last failed call failed. Valid until the thread's next call. */
NNINFER_API const char *nninfer_error(void);

/* Frees text that a function of this library returned through a `char **`. */
NNINFER_API void nninfer_free(void *text);

/* ---- Tensors ---- */

typedef enum nninfer_type {
    NNINFER_FLOAT32 = 0,
    NNINFER_INT64,
    NNINFER_INT32,
    NNINFER_BOOL, /* one byte, 0 or 1 */
    /* Storage types: layers compute on these in one of the four above. See docs/types.md. */
    NNINFER_FLOAT16,
    NNINFER_BFLOAT16,
    NNINFER_FLOAT64,
    NNINFER_INT8,
    NNINFER_UINT8,
    NNINFER_INT16,
    NNINFER_UINT16,
    NNINFER_UINT32,
    NNINFER_UINT64,
    NNINFER_INT4, /* each of these four takes a byte, as an int8 or uint8 of the same value */
    NNINFER_UINT4,
    NNINFER_INT2,
    NNINFER_UINT2
} nninfer_type;

#define NNINFER_MAX_RANK 8

/* Elements are stored densely, the last axis fastest. Rank 0 is a scalar. */
typedef struct nninfer_shape {
    int rank;
    int64_t dims[NNINFER_MAX_RANK];
} nninfer_shape;

NNINFER_API size_t nninfer_type_size(nninfer_type type);
NNINFER_API const char *nninfer_type_name(nninfer_type type);

/* The number of elements, or -1 if a size is negative or the product overflows. */
NNINFER_API int64_t nninfer_shape_count(const nninfer_shape *shape);

/* ---- Progress ---- */

typedef enum nninfer_event_kind {
    NNINFER_EVENT_LOAD,    /* about to read the file `name` */
    NNINFER_EVENT_COMPILE, /* about to build kernel `index` of `count`, which starts at `name` */
    NNINFER_EVENT_TUNE,    /* candidate `index` was tried; the best takes `device_ns` */
    NNINFER_EVENT_START,   /* a run of `rows` rows through `count` layers begins on device `name` */
    NNINFER_EVENT_LAYER,   /* layer `name`, `index` of `count`, has finished `rows_done` rows */
    NNINFER_EVENT_DONE     /* the run is complete */
} nninfer_event_kind;

/* The library's, and valid, with its name, until the listener returns. */
typedef struct nninfer_event {
    nninfer_event_kind kind;
    const char *name; /* never NULL */
    size_t index, count;
    size_t rows_done, rows;
    bool fused;         /* the layer shared a dispatch, and the times are that dispatch's */
    size_t dispatch;    /* the layer's last dispatch, counted within the slice of rows */
    uint64_t start_ns;  /* when the layer's first dispatch began, on the device's clock */
    uint64_t device_ns; /* the time its dispatches took on the device */
    const struct nninfer_device_info *device; /* that ran the layer; NULL for the reference */
} nninfer_event;

/* Called on the thread that called the library. Returning false cancels the call. Of the functions
 * that take the same session, it may call only nninfer_listen and nninfer_cancel. */
typedef bool (*nninfer_listener)(const nninfer_event *event, void *user);

/* ---- The log ---- */

typedef enum nninfer_log_level {
    NNINFER_LOG_DEBUG,  /* each kernel that is compiled or loaded */
    NNINFER_LOG_INFO,   /* each choice of device and plan */
    NNINFER_LOG_WARNING /* what costs speed, or falls short of what was asked for */
} nninfer_log_level;

/* Called on the thread that called the library, so from several at once if clones run on several.
 * `message` has no final newline, and is valid until the logger returns. The logger must not use
 * the session or its clones. Errors are returned, not logged. */
typedef void (*nninfer_logger)(nninfer_log_level level, const char *message, void *user);

/* ---- Models ---- */

/* A loaded network. Immutable, so any number of threads and sessions may share it. */
typedef struct nninfer_model nninfer_model;

struct nninfer_layer_type; /* see layer.h */

/* A size that the model leaves to each call, such as a sequence's length: see nninfer_reshape. */
#define NNINFER_OPEN_SIZE (-1)

/* An input or output, owned by its model. A row is one sample; rows never affect each other. */
typedef struct nninfer_port {
    const char *name;
    nninfer_type type;
    nninfer_shape shape; /* of one row; a model's may hold NNINFER_OPEN_SIZE */
    size_t elements;     /* in one row; 0 if a size is open, here or in any of the inputs */
    bool batch_axis;     /* the model declares an axis before `shape` that counts rows */
    bool constant;       /* an output that is the same for every row */
    /* NULL, or an input's name for each of its elements; then NULL. */
    const char *const *features;
} nninfer_port;

/* The whole shape of data meant for an input, batch axis included. */
typedef struct nninfer_shape_hint {
    const char *name; /* NULL for the model's first input */
    nninfer_shape shape;
} nninfer_shape_hint;

/* A file that is already in memory. It stays the caller's, and is not used after the load. */
typedef struct nninfer_file {
    const char *name;
    const void *data;
    size_t bytes;
} nninfer_file;

/* An output that becomes an input of the next step. One `*` in each name matches a family, as in
 * {"past.*", "present.*"}. */
typedef struct nninfer_state_pair {
    const char *input, *output;
} nninfer_state_pair;

typedef struct nninfer_model_options {
    size_t size; /* sizeof(nninfer_model_options) */
    /* The outputs to keep, in this order; what only the others need is dropped. Default: all. */
    const char *const *outputs;
    size_t output_count;
    /* Fixes sizes that the file leaves open and that do not count independent rows. */
    const nninfer_shape_hint *shape_hints;
    size_t shape_hint_count;
    bool keep_sizes_open; /* the shape hints are only examples, and fix no size */
    bool half_tensors;    /* makes every float32 input and output float16, on host and device */
    /* Layer types beyond those linked in, NULL-terminated. They must outlive the model. */
    const struct nninfer_layer_type *const *layer_types;
    nninfer_listener listener;
    void *user;
    /* Loads from memory: the path, and every file that the model names, is looked up by name among
     * these, and nothing is read from disk. */
    const nninfer_file *files;
    size_t file_count;
    /* Inputs that the caller will give. One that has a default, as an ONNX initializer is, becomes
     * a port only if it is named here. Other names have no effect. */
    const char *const *inputs;
    size_t input_count;
    /* What sessions keep between calls: see docs/state.md. Such an input is no port. Nor is its
     * output, unless `outputs` names it or the model has no other. */
    const nninfer_state_pair *states;
    size_t state_count;
    bool keep_files; /* copies of them, without which a session cannot be saved as a bundle */
    /* The most positions that a state may grow to. Kernels and memory are then made just once. */
    size_t state_capacity;
    /* Outputs of [..., positions, features] that are to have only their last position. */
    const char *const *last_position;
    size_t last_position_count;
    /* Parameters that sessions may replace, by name or with one `*`: see nninfer/parameters.h. */
    const char *const *replaceable;
    size_t replaceable_count;
    /* Each names an input by which the model's one output is differentiated: see
     * docs/derivatives.md. The first adds the output `jacobian`. The second adds the input
     * `cotangent`, and its product with the Jacobian as the output `vjp`. */
    const char *jacobian, *vjp;
} nninfer_model_options;

/* Loads a .yaml, .onnx or .nnb file, from disk or from `options->files`. `options` may be NULL. */
NNINFER_API nninfer_status nninfer_model_load(const char *path,
                                              const nninfer_model_options *options,
                                              nninfer_model **model);

/* Describes a file as JSON text for nninfer_free, with no device. That succeeds for an ONNX model
 * that cannot be loaded too, and lists why. See docs/reports.md. */
NNINFER_API nninfer_status nninfer_inspect(const char *path, const nninfer_model_options *options,
                                           char **json);

/* Writes a model as the .yaml file `path`, which gives the same results when loaded. Its weights,
 * if it has any, go beside it under the same name with the extension .safetensors. That fails
 * if there is such a file already, but no `path` that it could belong to, or if the model was read
 * from either file. */
NNINFER_API nninfer_status nninfer_model_save(const nninfer_model *model, const char *path);

/* Drops the caller's reference; sessions keep their own. NULL is allowed. */
NNINFER_API void nninfer_model_release(nninfer_model *model);

/* What these return lives as long as the model. An index past the end gives NULL. */
NNINFER_API const char *nninfer_model_name(const nninfer_model *model);
NNINFER_API size_t nninfer_model_input_count(const nninfer_model *model);
NNINFER_API size_t nninfer_model_output_count(const nninfer_model *model);
NNINFER_API size_t nninfer_model_label_count(const nninfer_model *model);
NNINFER_API const nninfer_port *nninfer_model_input(const nninfer_model *model, size_t index);
NNINFER_API const nninfer_port *nninfer_model_output(const nninfer_model *model, size_t index);
NNINFER_API const char *nninfer_model_label(const nninfer_model *model, size_t index);

/* Text that the model's author attached. An unknown key gives NULL. */
NNINFER_API const char *nninfer_model_metadata_key(const nninfer_model *model, size_t index);
NNINFER_API const char *nninfer_model_metadata(const nninfer_model *model, const char *key);

/* Sets a flag for each element of a row of an input: whether the model tests it for NaN, as an
 * imputer does. NaN may then stand for a missing value. */
NNINFER_API nninfer_status nninfer_model_imputes(const nninfer_model *model, size_t input,
                                                 bool *flags);

/* Each state is described by the input that it feeds. */
NNINFER_API size_t nninfer_model_state_count(const nninfer_model *model);
NNINFER_API const nninfer_port *nninfer_model_state(const nninfer_model *model, size_t index);

/* Whether some sizes within it depend on the data, so that its calls must read them back from the
 * device. See nninfer_run_results. */
NNINFER_API bool nninfer_model_reads_back(const nninfer_model *model);

/* The name of each input that is no port, because it has a default: see `inputs` in the options. */
NNINFER_API const char *nninfer_model_optional_input(const nninfer_model *model, size_t index);

/* The absolute path of each file on disk that the model was read from. */
NNINFER_API const char *nninfer_model_file(const nninfer_model *model, size_t index);

/* The index of the port of that name, or with NULL of the only one. A failure lists the names. */
NNINFER_API nninfer_status nninfer_model_find_input(const nninfer_model *model, const char *name,
                                                    size_t *index);
NNINFER_API nninfer_status nninfer_model_find_output(const nninfer_model *model, const char *name,
                                                     size_t *index);
NNINFER_API nninfer_status nninfer_model_find_state(const nninfer_model *model, const char *name,
                                                    size_t *index);

/* ---- Devices ---- */

typedef enum nninfer_device_kind {
    NNINFER_DEVICE_CPU,
    NNINFER_DEVICE_GPU,
    NNINFER_DEVICE_OTHER
} nninfer_device_kind;

/* The library's, and immutable. */
typedef struct nninfer_device_info {
    size_t index;
    const char *name, *platform, *driver, *version;
    nninfer_device_kind kind;
    size_t compute_units, clock_mhz, vector_width, max_group_size;
    uint64_t local_bytes, global_bytes, max_buffer_bytes, cache_bytes;
    bool shares_host_memory;
    bool runs_on_caller;  /* kernels run on the thread that launches them */
    const char *unusable; /* why no session can use it, or NULL. Its limits may then be 0 */
} nninfer_device_info;

/* With no device this fails, and the message says what to install. */
NNINFER_API nninfer_status nninfer_device_count(size_t *count);

/* Valid for the life of the process. NULL past the end. */
NNINFER_API const nninfer_device_info *nninfer_device_at(size_t index);

/* Makes PoCL faster, by setting two variables of the environment unless they are set. POCL_DEVICES
 * adds its calling-thread device, which starts small work many times sooner than its threaded one,
 * unless that could hide another of its devices. POCL_AFFINITY keeps its threads from sharing a
 * core, if there is one for each and the process may use them all. Call this before any other
 * thread starts, and before the process first uses OpenCL. */
NNINFER_API void nninfer_set_up_pocl(void);

/* ---- Sessions ---- */

/* A model made ready to run, with its own queues and scratch memory. One thread at a time may use
 * a session; give each further thread a clone. */
typedef struct nninfer_session nninfer_session;

typedef enum nninfer_strategy {
    NNINFER_STRATEGY_AUTO = 0,
    NNINFER_STRATEGY_FUSED,  /* one dispatch, or NNINFER_ERROR_PLAN */
    NNINFER_STRATEGY_LAYERED /* a dispatch for each layer */
} nninfer_strategy;

/* Sums are float32 at every precision, and inputs and outputs keep the model's types. */
typedef enum nninfer_precision {
    NNINFER_PRECISION_F32 = 0,
    NNINFER_PRECISION_TF32, /* tensor cores multiply with 11 significant bits; else as F32 */
    NNINFER_PRECISION_F16   /* weights are stored as half, and tensor cores multiply halves */
} nninfer_precision;

/* How a thread waits for a GPU. */
typedef enum nninfer_waiting {
    NNINFER_WAIT_FASTEST = 0, /* as the driver likes, which may keep a core busy */
    NNINFER_WAIT_LOW_CPU      /* asleep, so a result is seen somewhat later */
} nninfer_waiting;

struct _cl_command_queue; /* NOLINT: OpenCL's own name; see opencl.h */

typedef struct nninfer_options {
    size_t size; /* sizeof(nninfer_options) */
    /* "auto", "cpu", "gpu", an index or "reference"; or "all" or indices such as "0,2", which
     * share each call's rows by measured speed. Default: NNINFER_DEVICE, else "auto". */
    const char *device;
    nninfer_strategy strategy;
    nninfer_precision precision;
    nninfer_waiting wait;
    /* Low-latency mode: a kernel stays on the device, and serves calls of a few rows with no
     * dispatch. Where it cannot, they are dispatched. See docs/low-latency.md. */
    bool resident;
    /* Built kernels and tuning results. Default: NNINFER_CACHE_DIR, else the XDG cache folder.
     * An empty string keeps nothing on disk. */
    const char *cache_dir;
    nninfer_listener listener;
    void *user;
    nninfer_logger logger; /* it serves the session's clones too, so it must outlive them all */
    void *logger_user;
    /* The caller's own in-order cl_command_queue. The session retains it, and runs on it, in its
     * context and on its device. Leave `device` unset. */
    struct _cl_command_queue *queue;
    bool no_compile; /* a kernel that neither a bundle nor the cache has is an error */
    size_t threads;  /* the most cores that a CPU device uses for a call. Default: all */
} nninfer_options;

/* Loads a model and opens a session on it. `options` may be NULL, here and below. */
NNINFER_API nninfer_status nninfer_open(const char *path, const nninfer_options *options,
                                        nninfer_session **session);

NNINFER_API nninfer_status nninfer_open_model(const nninfer_model *model,
                                              const nninfer_options *options,
                                              nninfer_session **session);

/* A session for another thread that shares this one's built kernels and device weights. It starts
 * unprepared, with no listener, nothing bound and its state reset. Any thread may clone a session
 * that is running. */
NNINFER_API nninfer_status nninfer_clone(const nninfer_session *session, nninfer_session **clone);

/* Cancels a submitted run, and waits for what has reached the device. NULL is allowed. */
NNINFER_API void nninfer_close(nninfer_session *session);

NNINFER_API const nninfer_model *nninfer_session_model(const nninfer_session *session);

/* Replaces the listener. With NULL, runs are not profiled and report nothing. */
NNINFER_API void nninfer_listen(nninfer_session *session, nninfer_listener listener, void *user);

/* Gives the shape of one row of each input, in the order of the model's ports, for the calls to
 * come. A model with open sizes needs this before its first run; any other takes only its own
 * shapes. Kernels and device weights are shared among lengths, so only a length unlike all before
 * it compiles. The shapes used longest ago are dropped, unless they were prepared. If this fails,
 * the session keeps the shapes that it had. */
NNINFER_API nninfer_status nninfer_reshape(nninfer_session *session, const nninfer_shape *shapes,
                                           size_t count);

/* The model's ports with the sizes that nninfer_reshape settled; one that depends on the data stays
 * open. They live as long as the model. An index past the end gives NULL. */
NNINFER_API const nninfer_port *nninfer_session_input(const nninfer_session *session, size_t index);
NNINFER_API const nninfer_port *nninfer_session_output(const nninfer_session *session,
                                                       size_t index);

/* Plans, compiles and allocates for calls of about `rows` rows, and may be repeated for other
 * sizes. From then on a run of any size uses the nearest prepared plan, and neither compiles nor
 * allocates. A session that was never prepared makes plans as new sizes come. */
NNINFER_API nninfer_status nninfer_prepare(nninfer_session *session, size_t rows);

/* Prepares for every call of `fewest` to `most` rows whose shapes, as for nninfer_reshape, lie from
 * `shortest` to `longest`. The model must take them all. Inputs that have the same range along the
 * same axis, such as tokens and their mask, go through it together. The session is left with the
 * longest shapes, or after a failure with any of them. */
NNINFER_API nninfer_status nninfer_prepare_range(nninfer_session *session, size_t fewest,
                                                 size_t most, const nninfer_shape *shortest,
                                                 const nninfer_shape *longest, size_t count);

/* Writes the model, with all that the session has been prepared for or has run, as a .nnb file that
 * loads with no compiling. It needs `keep_files`. See docs/bundles.md. */
NNINFER_API nninfer_status nninfer_save_bundle(nninfer_session *session, const char *path);

/* Page-locked memory for inputs and outputs. The GPU of this session and its clones reads and
 * writes it with no copy on the host; to anything else it is ordinary memory. It may outlive the
 * session. */
NNINFER_API nninfer_status nninfer_pinned_alloc(nninfer_session *session, size_t bytes,
                                                void **memory);
NNINFER_API void nninfer_pinned_free(void *memory);

/* Succeeds if a resident kernel serves calls of `rows` rows from host memory; it is built if need
 * be. NNINFER_ERROR_PLAN means that they are dispatched, and its message says why. */
NNINFER_API nninfer_status nninfer_check_resident(nninfer_session *session, size_t rows);

/* Runs a model that has one float32 input and one float32 output. */
NNINFER_API nninfer_status nninfer_run(nninfer_session *session, const float *input, float *output,
                                       size_t rows);

/* The caller's memory for one port: `rows` rows, one after another. Outputs overlap nothing. */
typedef struct nninfer_input {
    nninfer_type type;
    const void *data;
    size_t bytes;
} nninfer_input;

typedef struct nninfer_output {
    nninfer_type type;
    void *data;
    size_t bytes;
} nninfer_output;

/* Runs any model. Tensors come in the order of the model's ports; types and sizes are checked. */
NNINFER_API nninfer_status nninfer_run_tensors(nninfer_session *session,
                                               const nninfer_input *inputs, size_t input_count,
                                               const nninfer_output *outputs, size_t output_count,
                                               size_t rows);

/* An output of a call: `rows` rows, one after another. */
typedef struct nninfer_tensor {
    const nninfer_port *port; /* with the shape that a row had in this call */
    const void *data;
    size_t bytes;
} nninfer_tensor;

/* Runs any model, into memory that the session owns. It is the only way to run one whose outputs
 * have sizes that depend on the data, and `rows` must then be 1. A size unlike any before may
 * compile and allocate, even on a prepared session. */
NNINFER_API nninfer_status nninfer_run_results(nninfer_session *session,
                                               const nninfer_input *inputs, size_t input_count,
                                               size_t rows);

/* An output of that call, valid until the session next runs or verifies. NULL past the end, or if
 * the call failed. */
NNINFER_API const nninfer_tensor *nninfer_session_result(const nninfer_session *session,
                                                         size_t index);

/* ---- State ----
 *
 * On a model with state each call is a step, and each row a stream. The first step after a reset
 * settles how many there are. A step that fails or is cancelled changes nothing. */

/* 0 after a reset of all. */
NNINFER_API size_t nninfer_stream_count(const nninfer_session *session);

/* A state with the shape that one stream has of it now. It is valid until the session is next used.
 * NULL past the end. */
NNINFER_API const nninfer_port *nninfer_session_state(const nninfer_session *session, size_t index);

/* Sets every state of these streams to zeros. With NULL it resets all: a state that grows becomes
 * empty, and the next step may have any number of rows. */
NNINFER_API nninfer_status nninfer_reset_state(nninfer_session *session, const size_t *streams,
                                               size_t count);

/* Copies one state of `count` streams from `first` on, one after another, to the caller's memory.
 */
NNINFER_API nninfer_status nninfer_read_state(nninfer_session *session, size_t index, size_t first,
                                              size_t count, nninfer_output tensor);

/* The reverse. After a reset of all, this settles that there are `first + count` streams. `shape`
 * is that of one stream's, or NULL if it stays; all streams must be set to change it. */
NNINFER_API nninfer_status nninfer_set_state(nninfer_session *session, size_t index, size_t first,
                                             size_t count, nninfer_input tensor,
                                             const nninfer_shape *shape);

/* Gives a session the streams of another of the same model, on any device. */
NNINFER_API nninfer_status nninfer_copy_state(nninfer_session *to, nninfer_session *from);

/* ---- Running by name, and in the background ---- */

/* Binds the caller's memory to the port of that name, or with NULL to the model's only such port.
 * The binding lasts until it is replaced. The memory is used only during a run of what is bound. */
NNINFER_API nninfer_status nninfer_bind_input(nninfer_session *session, const char *name,
                                              nninfer_type type, const void *data, size_t bytes);
NNINFER_API nninfer_status nninfer_bind_output(nninfer_session *session, const char *name,
                                               nninfer_type type, void *data, size_t bytes);

/* Runs the first `rows` rows of what is bound. Every port must be. */
NNINFER_API nninfer_status nninfer_run_bound(nninfer_session *session, size_t rows);

/* Starts the same run on a thread of the session's own. It returns at once if the session is
 * prepared, and otherwise compiles first. Until nninfer_poll or nninfer_wait has seen the run end,
 * the bound memory is the library's, and the session refuses other work. */
NNINFER_API nninfer_status nninfer_submit(nninfer_session *session, size_t rows);

/* Gives the listener the submitted run's events, and sleeps for at most `seconds`, which may be 0,
 * for it to end. If it has, `*done` is true and its status is returned. With no run submitted,
 * `*done` is true. */
NNINFER_API nninfer_status nninfer_poll(nninfer_session *session, double seconds, bool *done);

/* The same, for as long as it takes. */
NNINFER_API nninfer_status nninfer_wait(nninfer_session *session);

/* Asks the run under way, submitted or not, to start no further slice of rows. It then ends with
 * NNINFER_CANCELLED, or with NNINFER_OK if none was left. Later runs are not affected. Any thread,
 * or a signal handler, may call this while the session is open. */
NNINFER_API void nninfer_cancel(nninfer_session *session);

/* ---- A model inside your own kernel ---- */

typedef struct nninfer_emit_options {
    size_t size;                 /* sizeof(nninfer_emit_options) */
    nninfer_precision precision; /* F16 stores the weights as half */
} nninfer_emit_options;

/* Writes a model as NAME.cl, the file `path`, which defines a function NAME of one row in OpenCL C
 * 1.2, and its weights beside it as NAME.weights. It needs no device. NNINFER_ERROR_PLAN means that
 * the model cannot be such a function. `options` may be NULL. See docs/emit.md. */
NNINFER_API nninfer_status nninfer_model_emit(const nninfer_model *model, const char *path,
                                              const nninfer_emit_options *options);

/* ---- Reports: JSON text for nninfer_free, described in docs/reports.md ---- */

/* The plan for calls of `rows` rows, and why it was chosen. Builds its kernels. */
NNINFER_API nninfer_status nninfer_explain(nninfer_session *session, size_t rows, bool with_source,
                                           char **json);

/* Compares the session's device with the C reference, layer by layer, under each strategy (or the
 * one that the session forces). With no inputs, it uses seeded random rows. A mismatch is no
 * error: it makes `passed` false. */
NNINFER_API nninfer_status nninfer_verify(nninfer_session *session, const nninfer_input *inputs,
                                          size_t input_count, size_t rows, bool *passed,
                                          char **json);

/* Lists the drivers, and tests and measures each device, which takes some seconds. `self_test` is a
 * small model to verify on each. That none `works` is no error: the report says what to install. */
NNINFER_API nninfer_status nninfer_doctor(const nninfer_model *self_test, bool *works, char **json);

/* Searches for about `seconds` for the fastest correct plan for calls of `rows` rows, and stores
 * it in the cache folder, where sessions opened later find it. */
NNINFER_API nninfer_status nninfer_tune(nninfer_session *session, size_t rows, double seconds,
                                        char **json);

#ifdef __cplusplus
}
#endif

#endif
