#include "core/os/thread.h"

#include "core/os/clock.h"
#include "core/os/windows/win32.h"

#include <process.h>
#include <stdlib.h>

_Static_assert(sizeof(nn_mutex) == sizeof(SRWLOCK) &&
                   sizeof(nn_condition) == sizeof(CONDITION_VARIABLE),
               "types.h stands in for these");

typedef struct {
    void *(*run)(void *user);
    void *user;
} task;

static unsigned __stdcall run_task(void *given) {
    task own = *(task *)given;
    free(given);
    own.run(own.user);
    return 0;
}

bool nn_thread_start(nn_thread *thread, void *(*run)(void *user), void *user) {
    task *given = malloc(sizeof *given);
    if (!given)
        return false;
    *given = (task){run, user};
    *thread = (HANDLE)_beginthreadex(NULL, NN_STACK_BYTES, run_task, given,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread)
        free(given);
    return *thread != NULL;
}

void nn_thread_join(nn_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void nn_thread_yield(void) { SwitchToThread(); }

bool nn_thread_can_yield(void) { return false; } /* it has not been timed here */

void nn_mutex_init(nn_mutex *mutex) { InitializeSRWLock((SRWLOCK *)mutex); }
void nn_mutex_destroy(nn_mutex *mutex) {}
void nn_mutex_lock(nn_mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void nn_mutex_unlock(nn_mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }

void nn_condition_init(nn_condition *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void nn_condition_destroy(nn_condition *condition) {}

void nn_condition_broadcast(nn_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void nn_condition_wait(nn_condition *condition, nn_mutex *mutex) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void nn_condition_wait_until(nn_condition *condition, nn_mutex *mutex, uint64_t deadline_ns) {
    uint64_t now = nn_now_ns(), ms = deadline_ns > now ? (deadline_ns - now - 1) / 1000000 + 1 : 0;
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              ms < INFINITE ? (DWORD)ms : INFINITE - 1, 0);
}
