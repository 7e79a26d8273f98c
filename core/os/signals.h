/* The host's signals stay the host's. */
#ifndef NN_OS_SIGNALS_H
#define NN_OS_SIGNALS_H

#include "core/os/types.h"

/* Put these round a call in which a driver may start, compile or shut down. The second undoes what
 * the driver did to the process's handlers, and to this thread's mask and alternate stack. They
 * nest, and threads may use them at once. */
void nn_signals_guard(nn_signals *thread);
void nn_signals_restore(const nn_signals *thread);

/* Within a guard: this is the address of a driver's code, which the host may have loaded. */
void nn_signals_note_driver(const void *code);

/* Blocks all but the signals that a fault raises, on this thread and so on any that it starts. */
void nn_signals_block(void);

#endif
