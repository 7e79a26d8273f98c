/* Threads and locks. */
#ifndef NN_OS_THREAD_H
#define NN_OS_THREAD_H

#include "core/os/types.h"

#include <stdbool.h>
#include <stdint.h>

/* At least. A driver may compile on any thread, and some systems would give it 128 KiB. */
enum { NN_STACK_BYTES = 8 << 20 };

/* The thread blocks signals, so that the application's go to threads of its own. */
bool nn_thread_start(nn_thread *thread, void *(*run)(void *user), void *user);
void nn_thread_join(nn_thread thread);

/* Lets the threads that are waiting for this core run. */
void nn_thread_yield(void);

/* False for a real-time thread, which would keep its core from ordinary ones. */
bool nn_thread_can_yield(void);

/* A static one starts from NN_MUTEX_INIT instead. */
void nn_mutex_init(nn_mutex *mutex);
void nn_mutex_destroy(nn_mutex *mutex);
void nn_mutex_lock(nn_mutex *mutex);
void nn_mutex_unlock(nn_mutex *mutex);

void nn_condition_init(nn_condition *condition);
void nn_condition_destroy(nn_condition *condition);
void nn_condition_broadcast(nn_condition *condition);

/* These may return early. The deadline is on the clock of nn_now_ns. */
void nn_condition_wait(nn_condition *condition, nn_mutex *mutex);
void nn_condition_wait_until(nn_condition *condition, nn_mutex *mutex, uint64_t deadline_ns);

#endif
