#include "core/runtime/persistent/self_test.h"

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/codegen/persistent.h"
#include "core/os/clock.h"
#include "core/runtime/persistent/channel.h"

#include <math.h>
#include <string.h>

enum { TIMED_IDLE_NS = 1000000, MIN_IDLE_POLLS = 1 << 13, MAX_IDLE_POLLS = 1 << 27 };
enum { TEST_CALLS = 3, TEST_ROWS = 16, TEST_ATTEMPTS = 3 };

enum { ECHO_ITEMS = 32, SPIN_NS = 200000, NAP_NS = 1000 };

static nninfer_status fail(const nn_persistent_kernel *persistent, const char *why) {
    return NN_FAIL(NNINFER_ERROR_PLAN, "%s failed the self-test: %s",
                   persistent->context->device->info.name, why);
}

static nninfer_status fail_unseen(const nn_persistent_kernel *persistent) {
    return fail(persistent, "the host and a running kernel do not see each other's writes");
}

static nninfer_status fail_torn(const nn_persistent_kernel *persistent) {
    return fail(persistent, "values change between the host and a running kernel");
}

/* Runs a kernel that gets no word until it has polled so many times. */
typedef nninfer_status (*idler)(void *subject, uint32_t polls, uint64_t *ns);

/* Learns how many polls make the idle limit, by timing ever more of them. Other work can only add
 * to a time, so one is believed only if it grew from the last about as the polls did. */
static nninfer_status time_polls(idler idle, void *subject, uint32_t *idle_polls) {
    double last_ns = INFINITY;
    for (uint32_t polls = 256;; polls *= 4) {
        double least_ns = 4 * last_ns;
        for (int i = 0; i < 2 && (i == 0 || least_ns >= TIMED_IDLE_NS); i++) {
            uint64_t ns = 0;
            NN_TRY(idle(subject, polls, &ns));
            least_ns = fmin(least_ns, (double)ns);
        }
        bool believed = least_ns >= TIMED_IDLE_NS && least_ns >= 3 * last_ns;
        if (believed || least_ns >= NN_IDLE_NS || polls >= MAX_IDLE_POLLS) {
            double wanted = (double)polls * NN_IDLE_NS / least_ns;
            *idle_polls = (uint32_t)fmin(fmax(wanted, MIN_IDLE_POLLS), MAX_IDLE_POLLS);
            return NNINFER_OK;
        }
        last_ns = least_ns;
    }
}

/* Occupancy discovery, with the very kernel that is to run. */
typedef struct {
    nn_channel *channel;
    int64_t most_found; /* groups that were seen together */
} census;

static nninfer_status idle_kernel(void *subject, uint32_t polls, uint64_t *ns) {
    census *count = subject;
    int64_t found = 0;
    NN_TRY(nn_channel_idle(count->channel, polls, ns, &found));
    count->most_found = nninfer_max(count->most_found, found);
    return NNINFER_OK;
}

/* ---- Known words, through the mail and the board and back ---- */

/* The bits of a word once it has the tag. `*arrived` is false if the kernel ends first. */
static nninfer_status await_word(const nn_queue *queue, const nn_word *word, uint32_t tag,
                                 uint32_t *bits, bool *arrived) {
    bool ended = false;
    for (uint64_t began_ns = nn_now_ns();;) {
        uint64_t seen = nn_peek(word);
        *bits = (uint32_t)seen;
        *arrived = nn_tag_of(seen) == tag;
        if (*arrived || ended)
            return NNINFER_OK;
        if (nn_now_ns() - began_ns > SPIN_NS) { /* the kernel may need this core */
            NN_TRY(nn_event_poll(queue->events[queue->count - 1], &ended));
            nn_sleep_ns(NAP_NS);
        }
    }
}

static uint32_t echo_bits(uint32_t tag, uint32_t index) {
    return (tag * NN_ECHO_WORDS + index) * 0x9E3779B1U;
}

static nninfer_status exchange(const nn_persistent_kernel *persistent, const nn_queue *queue,
                               nn_word *mail, bool *answered) {
    *answered = true;
    for (uint32_t tag = 1; tag <= NN_ECHO_ROUNDS && *answered; tag++) {
        for (uint32_t i = 0; i < NN_ECHO_WORDS; i++)
            nn_put(mail + i, echo_bits(tag, i), tag);
        for (uint32_t i = 0, bits = 0; i < NN_ECHO_WORDS && *answered; i++) {
            NN_TRY(await_word(queue, mail + NN_ECHO_WORDS + i, tag, &bits, answered));
            if (*answered && bits != ~echo_bits(tag, i))
                return fail_torn(persistent);
        }
    }
    return NNINFER_OK;
}

typedef struct {
    nn_channel *channel;
    cl_kernel kernel;
    nn_host_buffer mail;
    cl_mem board;
} echo;

/* A CPU runs a group's items one after another, so there a group is one item. */
static nninfer_status launch_echo(const echo *test, uint32_t polls) {
    const nn_persistent_kernel *persistent = test->channel->persistent;
    nn_queue *queue = &test->channel->queue;
    bool on_cpu = persistent->context->device->info.kind == NNINFER_DEVICE_CPU;
    memset(test->mail.memory, 0, 2 * sizeof(nn_word) * NN_ECHO_WORDS);
    NN_TRY(nn_buffer_fill(queue, test->board, 0, NN_ECHO_WORDS * sizeof(nn_word), 0));
    NN_TRY(nn_queue_finish(queue));
    NN_TRY(nn_cl_kernel_set(test->kernel, 2, sizeof polls, &polls));
    NN_TRY(nn_launch(queue, test->kernel, (size_t)nninfer_min(persistent->layout->groups, 2),
                     on_cpu ? 1 : (size_t)nninfer_min(persistent->layout->items, ECHO_ITEMS)));
    return nn_queue_flush(queue);
}

static nninfer_status idle_echo(void *subject, uint32_t polls, uint64_t *ns) {
    const echo *test = subject;
    uint64_t began_ns = nn_now_ns();
    nninfer_status status = nn_queue_end(&test->channel->queue, launch_echo(test, polls));
    *ns = nn_now_ns() - began_ns;
    return status;
}

static nninfer_status run_echo(echo *test) {
    const nn_persistent_kernel *persistent = test->channel->persistent;
    NN_TRY(
        nn_cl_kernel_create(persistent->executable->kernels->program, NN_ECHO_NAME, &test->kernel));
    NN_TRY(nn_host_buffer_mapped(persistent->context, 2 * sizeof(nn_word) * NN_ECHO_WORDS,
                                 &test->mail));
    NN_TRY(nn_buffer_create(persistent->context, NN_ECHO_WORDS * sizeof(nn_word), &test->board));
    NN_TRY(nn_cl_kernel_set(test->kernel, 0, sizeof(cl_mem), &test->mail.buffer));
    NN_TRY(nn_cl_kernel_set(test->kernel, 1, sizeof(cl_mem), &test->board));
    uint32_t polls = persistent->idle_polls;
    bool answered = false;
    for (int i = 0; i <= TEST_ATTEMPTS && !answered; i++) {
        if (i ==
            1) /* its polls are quicker than the model's kernel's, which shows on a busy machine */
            NN_TRY(time_polls(idle_echo, test, &polls));
        nninfer_status status = launch_echo(test, polls);
        if (status == NNINFER_OK)
            status = exchange(persistent, &test->channel->queue, test->mail.memory, &answered);
        NN_TRY(nn_queue_end(&test->channel->queue, status));
    }
    return answered ? NNINFER_OK
                    : fail(persistent, "a running kernel does not echo the host's words");
}

static nninfer_status test_words(nn_channel *channel) {
    echo test = {channel};
    nninfer_status status = run_echo(&test);
    nn_cl_kernel_release(test.kernel);
    nn_buffer_release(&test.board);
    nn_host_buffer_release(channel->persistent->context, &test.mail);
    return status;
}

/* ---- Rows, through the kernel that is to serve ---- */

/* Integers stay 0, which is the likeliest to be a valid index. */
static void make_up_row(const nninfer_value *value, void *row, uint64_t *seed) {
    for (int64_t i = 0; i < value->count; i++)
        if (nn_is_real(value->type))
            nninfer_set_real(value->type, row, i, nn_random(seed));
}

typedef struct {
    uint64_t seed;
    int compared;                /* rows */
    int in_a_row, most_in_a_row; /* calls that one launch has answered */
} tally;

static nninfer_status call_once(nn_channel *channel, void *const *ports, size_t row, tally *calls,
                                nn_answer *answer) {
    uint32_t launches = channel->launches;
    channel->launched_ns = nn_now_ns(); /* on a busy machine, old age would pass for a failure */
    NN_TRY(nn_channel_call(channel, ports, row, answer));
    bool restarted = channel->persistent->stays && channel->launches != launches;
    calls->in_a_row = *answer == NN_UNANSWERED ? 0 : restarted ? 1 : calls->in_a_row + 1;
    calls->most_in_a_row = (int)nninfer_max(calls->most_in_a_row, calls->in_a_row);
    return NNINFER_OK;
}

/* Sends a row twice. The first time, every word on its way holds another row's bits, and the second
 * time its own. So the answers differ if a tag ever runs ahead of its bits. */
static nninfer_status call_twice(nn_channel *channel, void *const *ports, tally *calls) {
    const nn_steps *steps = channel->persistent->steps;
    for (size_t i = 0; i < steps->input_count; i++) {
        const nninfer_value *value = &steps->ports[i]->base;
        make_up_row(value, ports[i], &calls->seed);
        memcpy((char *)ports[i] + nn_value_bytes(value), ports[i], nn_value_bytes(value));
    }
    nn_answer answers[2] = {NN_UNANSWERED, NN_UNANSWERED};
    for (size_t row = 0; row < 2; row++)
        NN_TRY(call_once(channel, ports, row, calls, &answers[row]));
    if (answers[0] == NN_UNANSWERED || answers[1] == NN_UNANSWERED)
        return NNINFER_OK;
    bool same = answers[0] == answers[1];
    for (size_t i = steps->input_count; i < steps->port_count && answers[0] == NN_ANSWERED; i++) {
        size_t bytes = nn_value_bytes(&steps->ports[i]->base);
        same &= !memcmp(ports[i], (char *)ports[i] + bytes, bytes);
    }
    calls->compared++;
    return same ? NNINFER_OK : fail_torn(channel->persistent);
}

/* If one launch answers call after call, each side sees the other's words while it runs. */
static nninfer_status make_calls(nn_channel *channel, void *const *ports) {
    tally calls = {0};
    for (int i = 0; i < TEST_ATTEMPTS * TEST_ROWS; i++) {
        NN_TRY(call_twice(channel, ports, &calls));
        if (calls.most_in_a_row >= TEST_CALLS && calls.compared >= TEST_ROWS)
            return NNINFER_OK;
    }
    return NNINFER_ERROR_DEVICE;
}

static nninfer_status test_calls(nn_channel *channel) {
    const nn_steps *steps = channel->persistent->steps;
    nn_arena arena = {0};
    void **ports = NN_NEW(&arena, void *, steps->port_count);
    bool ready = ports != NULL;
    for (size_t i = 0; i < steps->port_count && ready; i++)
        ready =
            (ports[i] = nn_arena_alloc(&arena, 2, nn_value_bytes(&steps->ports[i]->base))) != NULL;
    nninfer_status status = ready ? make_calls(channel, ports) : NNINFER_ERROR_MEMORY;
    nn_arena_free(&arena);
    if (status != NNINFER_ERROR_DEVICE)
        return status;
    nn_queue_drain(&channel->queue); /* it tires of waiting, whatever it can see */
    channel->running = channel->staying = false;
    return fail_unseen(channel->persistent);
}

static nninfer_status run_tests(nn_channel *channel, nn_persistent_kernel *persistent,
                                uint32_t idle_polls, int64_t *found) {
    NN_TRY(nn_channel_open(channel, persistent, false));
    census count = {channel};
    NN_TRY(time_polls(idle_kernel, &count, &persistent->idle_polls));
    if (idle_polls)
        persistent->idle_polls = idle_polls;
    for (int i = 0; i < TEST_ATTEMPTS && count.most_found < persistent->layout->groups; i++)
        NN_TRY(idle_kernel(&count, persistent->idle_polls, &(uint64_t){0}));
    *found = count.most_found;
    if (*found == 0 || *found > persistent->layout->groups)
        return fail_unseen(persistent);
    if (*found < persistent->layout->groups)
        return NNINFER_OK;
    NN_TRY(test_words(channel));
    return test_calls(channel);
}

nninfer_status nn_persistent_self_test(nn_persistent_kernel *persistent, uint32_t idle_polls,
                                       int64_t *found) {
    nn_channel channel;
    *found = 0;
    nninfer_status status = run_tests(&channel, persistent, idle_polls, found);
    nn_channel_close(&channel);
    return status;
}
