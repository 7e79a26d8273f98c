#include "core/exec/mailbox.h"

#include "core/base/error.h"
#include "core/os/clock.h"
#include "core/os/signals.h"
#include "core/os/thread.h"

#include <string.h>

/* A device that is busy with other work may be slow to start a kernel, but not this slow. */
static const uint64_t PATIENCE_NS = 5000000000;
/* An answer this late may come from a kernel that waits for the very core that the host spins on,
 * so the host then sleeps between looks. */
enum { SPINS_PER_LOOK = 256, LATE_NS = 200000, NAP_NS = 1000 };

static nn_mutex list_lock = NN_MUTEX_INIT;
static nn_mailbox *listed;
static atomic_int making_way;

static nn_word *mail_at(const nn_mailbox *box, int64_t index) {
    return (nn_word *)box->mail.memory + index;
}

static nn_word *port_words(const nn_mailbox *box, size_t port) {
    return mail_at(box, box->crew->plan.routes[box->crew->steps->ports[port]->id].mail);
}

static void post_row(nn_word *words, const nninfer_value *value, const void *row, uint32_t tag) {
    size_t size = nninfer_type_size(value->type), count = (size_t)value->count;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        if (size == sizeof bits) {
            memcpy(&bits, (const uint32_t *)row + i, sizeof bits);
        } else if (size == sizeof(uint64_t)) {
            bits = (uint32_t)((const uint64_t *)row)[i];
            nn_put(words + count + i, nn_tag_of(((const uint64_t *)row)[i]), tag);
        } else {
            bits = size == 1 ? ((const uint8_t *)row)[i] : ((const uint16_t *)row)[i];
        }
        nn_put(words + i, bits, tag);
    }
}

static void take_row(const nn_word *words, const nninfer_value *value, void *row) {
    size_t size = nninfer_type_size(value->type), count = (size_t)value->count;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)nn_peek(words + i);
        if (size == sizeof bits)
            memcpy((uint32_t *)row + i, &bits, sizeof bits);
        else if (size == sizeof(uint64_t))
            ((uint64_t *)row)[i] = nn_peek(words + count + i) << 32 | bits;
        else if (size == 1)
            ((uint8_t *)row)[i] = (uint8_t)bits;
        else
            ((uint16_t *)row)[i] = (uint16_t)bits;
    }
}

static bool says_so_of_this_launch(const nn_mailbox *box, int64_t index) {
    return nn_peek(mail_at(box, index)) == ((uint64_t)box->launches << 32 | 1);
}

static bool gave_up(const nn_mailbox *box) { return says_so_of_this_launch(box, NN_MAIL_GONE); }

static void tell_to_leave(const nn_mailbox *box) {
    nn_put(mail_at(box, NN_MAIL_LEAVE), 1, box->launches);
}

void nn_begin_making_way(void) {
    atomic_fetch_add(&making_way, 1);
    if (nn_forked()) /* the lock may be in any state */
        return;
    nn_mutex_lock(&list_lock);
    for (const nn_mailbox *box = listed; box; box = box->next)
        tell_to_leave(box);
    nn_mutex_unlock(&list_lock);
}

void nn_end_making_way(void) { atomic_fetch_sub(&making_way, 1); }

static void set_listed(nn_mailbox *box, bool wanted) {
    nn_mutex_lock(&list_lock);
    nn_mailbox **link = &listed;
    while (*link && *link != box)
        link = &(*link)->next;
    *link = wanted ? box : box->next;
    box->makes_way = wanted;
    nn_mutex_unlock(&list_lock);
}

static nninfer_status poll_driver(nn_mailbox *box, bool *ended) {
    if (!box->end)
        NN_TRY(nn_queue_mark(&box->queue, &box->end));
    NN_TRY(nn_queue_flush(&box->queue));
    return nn_event_poll(box->end, ended);
}

/* A launch has no event, since its words tell sooner. But one that fails, or that a watchdog ends,
 * says nothing. So when it is overdue, the driver is asked whether it is over. */
static bool is_over(nn_mailbox *box) {
    bool ended = false;
    box->failure = poll_driver(box, &ended);
    if (box->failure == NNINFER_OK && !ended)
        return false;
    if (box->failure == NNINFER_OK &&
        nn_tag_of(nn_peek(mail_at(box, NN_MAIL_GONE))) != box->launches)
        box->failure = NN_FAIL(NNINFER_ERROR_DEVICE,
                               "a kernel ended with no answer; %s may have been lost or reset",
                               box->crew->context->device->info.name);
    tell_to_leave(box); /* should it be there after all */
    box->running = box->staying = false;
    return true;
}

/* As before the first launch. The board counts every group of every launch, so after a launch
 * that failed it must start again. */
static nninfer_status reset(nn_mailbox *box) {
    const nn_crew *plan = &box->crew->plan;
    NN_TRY(nn_buffer_fill(&box->queue, box->board, (size_t)plan->board_words * sizeof(nn_word), 0));
    NN_TRY(nn_queue_finish(&box->queue));
    box->launches = box->tag = 0;
    for (int64_t i = 0; i < plan->mail_words; i++)
        nn_put(mail_at(box, i), 0, 0);
    box->failure = NNINFER_OK;
    return NNINFER_OK;
}

/* False if the kernel gave up or was lost, or the host's patience ran out, before every word had
 * the tag. */
static bool await_words(nn_mailbox *box, const nn_word *words, int64_t count, uint32_t tag,
                        uint64_t began_ns) {
    bool last_look = false;
    for (unsigned spins = 1;; spins++) {
        while (count > 0 && nn_tag_of(nn_peek(words)) == tag)
            words++, count--;
        if (count == 0 || last_look)
            return count == 0;
        if (spins % SPINS_PER_LOOK)
            continue;
        uint64_t waited_ns = nn_now_ns() - began_ns;
        last_look =
            gave_up(box) || (waited_ns > NN_IDLE_NS && is_over(box)) || waited_ns > PATIENCE_NS;
        atomic_thread_fence(memory_order_acquire);
        if (!last_look && (double)waited_ns > LATE_NS + 2 * box->crew->plan.cost_ns)
            nn_sleep_ns(NAP_NS);
    }
}

static nninfer_status launch(nn_mailbox *box, uint32_t polls, bool stays) {
    const nn_built_crew *crew = box->crew;
    nn_bindings bindings = {.launch = {{box->launches + 1, box->tag, polls, !stays}}};
    NN_TRY(nn_bind(box->kernel, &crew->built, NN_ARG_LAUNCH, &bindings));
    nn_event_release(&box->end);
    NN_TRY(
        nn_launch(&box->queue, box->kernel, (size_t)crew->plan.groups, (size_t)crew->plan.items));
    box->launches++;
    box->running = true;
    box->staying = stays;
    return nn_queue_flush(&box->queue);
}

nninfer_status nn_mailbox_stop(nn_mailbox *box) {
    if (!box->running)
        return NNINFER_OK;
    tell_to_leave(box);
    if (!await_words(box, mail_at(box, NN_MAIL_GONE), 1, box->launches, nn_now_ns()) &&
        box->running)
        return NN_FAIL(NNINFER_ERROR_DEVICE, "%s has stopped answering, and may be lost or reset",
                       box->crew->context->device->info.name);
    box->running = box->staying = false;
    return NNINFER_OK;
}

static bool await_outputs(nn_mailbox *box, uint64_t began_ns) {
    const nn_steps *steps = box->crew->steps;
    const nn_crew *plan = &box->crew->plan;
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        if (!await_words(box, port_words(box, port), nn_value_words(&steps->ports[port]->base),
                         box->tag, began_ns))
            return false;
    return await_words(box, mail_at(box, plan->verdicts), plan->verdict_count, box->tag, began_ns);
}

static void *row_of(const nn_steps *steps, void *const *ports, size_t port, size_t row) {
    return (char *)ports[port] + row * nn_value_bytes(&steps->ports[port]->base);
}

static nn_answer take_answer(const nn_mailbox *box, void *const *ports, size_t row) {
    const nn_steps *steps = box->crew->steps;
    for (int64_t i = 0; i < box->crew->plan.verdict_count; i++)
        if ((uint32_t)nn_peek(mail_at(box, box->crew->plan.verdicts + i)))
            return NN_FAULTED;
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        take_row(port_words(box, port), &steps->ports[port]->base, row_of(steps, ports, port, row));
    return NN_ANSWERED;
}

/* A row has no effect but its outputs, so one that a departing kernel missed is posted again. */
nninfer_status nn_mailbox_call(nn_mailbox *box, void *const *ports, size_t row, nn_answer *answer) {
    const nn_built_crew *crew = box->crew;
    const nn_steps *steps = crew->steps;
    for (bool failed = false; !failed;) {
        uint64_t now_ns = nn_now_ns();
        bool stays = crew->stays && !(box->makes_way && making_way);
        if (box->staying && (!stays || now_ns - box->launched_ns > NN_LIFE_NS))
            NN_TRY(nn_mailbox_stop(box));
        if (box->failure)
            NN_TRY(reset(box));
        bool fresh = !box->staying;
        box->tag++;
        for (size_t port = 0; port < steps->input_count; port++)
            post_row(port_words(box, port), &steps->ports[port]->base,
                     row_of(steps, ports, port, row), box->tag);
        if (fresh) {
            box->launched_ns = now_ns;
            box->queue.unwatched = true;
            nninfer_status status = launch(box, crew->idle_polls, stays);
            box->queue.unwatched = false;
            NN_TRY(status);
        }
        if (await_outputs(box, now_ns)) {
            *answer = take_answer(box, ports, row);
            return NNINFER_OK;
        }
        failed = fresh && !says_so_of_this_launch(box, NN_MAIL_LEAVE);
        NN_TRY(nn_mailbox_stop(box));
        NN_TRY(box->failure);
    }
    *answer = NN_UNANSWERED;
    return NNINFER_OK;
}

nninfer_status nn_mailbox_idle(nn_mailbox *box, uint32_t polls, uint64_t *ns, int64_t *found) {
    box->tag++;
    uint64_t began_ns = nn_now_ns();
    nninfer_status status = nn_queue_end(&box->queue, launch(box, polls, true));
    box->running = box->staying = false;
    NN_TRY(status);
    *ns = nn_now_ns() - began_ns;
    *found = (uint32_t)nn_peek(mail_at(box, NN_MAIL_FOUND));
    return NNINFER_OK;
}

nninfer_status nn_mailbox_open(nn_mailbox *box, const nn_built_crew *crew, bool makes_way) {
    size_t mail_bytes = (size_t)crew->plan.mail_words * sizeof(nn_word);
    size_t board_bytes = (size_t)crew->plan.board_words * sizeof(nn_word);
    *box = (nn_mailbox){.crew = crew};
    NN_TRY(nn_queue_create(crew->context, false, &box->queue.handle));
    NN_TRY(nn_host_buffer_mapped(crew->context, mail_bytes, &box->mail));
    NN_TRY(nn_buffer_create(crew->context, board_bytes, &box->board));
    NN_TRY(reset(box));
    NN_TRY(nn_cl_kernel_create(crew->built.program, NN_KERNEL_NAME, &box->kernel));
    nn_bindings bindings = {
        .mail = box->mail.buffer, .board = box->board, .sizes = crew->steps->full_sizes};
    NN_TRY(nn_bind(box->kernel, &crew->built, NN_ALL_ARGS, &bindings));
    uint64_t ns = 0;
    int64_t found = 0;
    nn_signals signals;
    nn_signals_guard(&signals); /* a driver may compile or allocate only now */
    nninfer_status status = nn_mailbox_idle(box, 0, &ns, &found);
    nn_signals_restore(&signals);
    NN_TRY(status);
    if (makes_way)
        set_listed(box, true);
    return NNINFER_OK;
}

void nn_mailbox_close(nn_mailbox *box) {
    if (box->makes_way)
        set_listed(box, false);
    /* A kernel that does not answer might yet write to its memory, which must then stay. */
    if (!box->crew || nn_mailbox_stop(box) != NNINFER_OK)
        return;
    if (box->queue.handle)
        nn_queue_drain(&box->queue);
    nn_event_release(&box->end);
    nn_cl_kernel_release(box->kernel);
    nn_buffer_release(&box->board);
    nn_host_buffer_release(box->crew->context, &box->mail);
    nn_queue_release(box->queue.handle);
    *box = (nn_mailbox){0};
}
