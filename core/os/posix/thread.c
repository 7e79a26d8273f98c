#include "core/os/thread.h"

#include "core/os/signals.h"

#include <time.h>

bool nn_thread_start(nn_thread *thread, void *(*run)(void *user), void *user) {
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    nn_signals_block();
    bool started = pthread_create(thread, NULL, run, user) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void nn_thread_join(nn_thread thread) { pthread_join(thread, NULL); }

void nn_mutex_init(nn_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
void nn_mutex_destroy(nn_mutex *mutex) { pthread_mutex_destroy(mutex); }
void nn_mutex_lock(nn_mutex *mutex) { pthread_mutex_lock(mutex); }
void nn_mutex_unlock(nn_mutex *mutex) { pthread_mutex_unlock(mutex); }

void nn_condition_init(nn_condition *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void nn_condition_destroy(nn_condition *condition) { pthread_cond_destroy(condition); }
void nn_condition_broadcast(nn_condition *condition) { pthread_cond_broadcast(condition); }

void nn_condition_wait(nn_condition *condition, nn_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

void nn_condition_wait_until(nn_condition *condition, nn_mutex *mutex, uint64_t deadline_ns) {
    const struct timespec deadline = {(time_t)(deadline_ns / 1000000000U),
                                      (long)(deadline_ns % 1000000000U)};
    pthread_cond_timedwait(condition, mutex, &deadline);
}
