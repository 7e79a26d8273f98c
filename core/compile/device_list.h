/* The devices that a compiler may use. */
#ifndef NN_COMPILE_DEVICE_LIST_H
#define NN_COMPILE_DEVICE_LIST_H

#include "core/compile/device_context.h"
#include "core/os/thread.h"

typedef struct {
    nn_device_context *at; /* none for the reference */
    size_t count;
    bool shares_calls;      /* among them, where otherwise one is chosen */
    cl_command_queue queue; /* the caller's, retained; or NULL */
    nn_mutex lock;          /* of the devices, and of all that is built for them */
} nn_device_list;

/* Those that the settings name. Close the list even if this fails. */
nninfer_status nn_device_list_open(nn_device_list *devices, nn_arena *arena,
                                   const nn_settings *settings);
void nn_device_list_close(nn_device_list *devices);

#endif
