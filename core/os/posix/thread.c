#include "core/os/thread.h"

#include "core/os/clock.h"
#include "core/os/signals.h"

#include <sched.h>
#include <time.h>

bool nn_thread_start(nn_thread *thread, void *(*run)(void *user), void *user) {
    pthread_attr_t attributes;
    size_t stack_bytes = 0;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0 && stack_bytes < NN_STACK_BYTES)
        pthread_attr_setstacksize(&attributes, NN_STACK_BYTES);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    nn_signals_block();
    bool started = pthread_create(thread, &attributes, run, user) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void nn_thread_join(nn_thread thread) { pthread_join(thread, NULL); }

void nn_thread_yield(void) { sched_yield(); }

bool nn_thread_can_yield(void) {
#ifdef __linux__ /* where pthread_getschedparam remembers its first answer */
    return sched_getscheduler(0) == SCHED_OTHER;
#else
    return false; /* it has not been timed there */
#endif
}

void nn_mutex_init(nn_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
void nn_mutex_destroy(nn_mutex *mutex) { pthread_mutex_destroy(mutex); }
void nn_mutex_lock(nn_mutex *mutex) { pthread_mutex_lock(mutex); }
void nn_mutex_unlock(nn_mutex *mutex) { pthread_mutex_unlock(mutex); }

void nn_condition_init(nn_condition *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__ /* which waits for a length of time instead */
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void nn_condition_destroy(nn_condition *condition) { pthread_cond_destroy(condition); }
void nn_condition_broadcast(nn_condition *condition) { pthread_cond_broadcast(condition); }

void nn_condition_wait(nn_condition *condition, nn_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

static struct timespec time_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / 1000000000U), (long)(ns % 1000000000U)};
}

void nn_condition_wait_until(nn_condition *condition, nn_mutex *mutex, uint64_t deadline_ns) {
#ifdef __APPLE__
    uint64_t now = nn_now_ns();
    const struct timespec left = time_of(deadline_ns > now ? deadline_ns - now : 0);
    pthread_cond_timedwait_relative_np(condition, mutex, &left);
#else
    const struct timespec deadline = time_of(deadline_ns);
    pthread_cond_timedwait(condition, mutex, &deadline);
#endif
}
