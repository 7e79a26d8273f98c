/* A model of fixed capacities as steps, with the executables that have been built for it. */
#ifndef NN_COMPILE_SPECIALIZATION_H
#define NN_COMPILE_SPECIALIZATION_H

#include "core/compile/device_list.h"
#include "core/compile/executable.h"
#include "core/compile/tuning_store.h"
#include "core/model/model.h"

typedef struct nn_specialization {
    struct nn_specialization *next;
    atomic_size_t users;
    const nn_settings *settings;
    nn_device_list *devices;
    nninfer_model *whole; /* as it was given */
    nninfer_model *model; /* that runs: the same, unless some weights had to be split */
    bool has_siblings;    /* for other sizes, which share its weights */
    nn_steps steps;
    /* These change, under the devices' lock. */
    nn_arena arena;
    nn_executable *executables;
    struct nn_persistent_kernel *persistent; /* made on first use, in the arena */
} nn_specialization;

nninfer_status nn_specialization_create(const nn_settings *settings, nn_device_list *devices,
                                        nninfer_model *model, nn_specialization **result);

/* These need the lock. A kept executable lives as long as the specialization. */
void nn_specialization_keep(nn_specialization *specialization, nn_executable *executable);
void nn_specialization_free(nn_specialization *specialization);

/* What to ask of the planner, or of the tuning store, for calls of `rows` rows on a device. */
nn_request nn_specialization_request(const nn_specialization *specialization,
                                     const nn_device_context *device, int64_t rows);
nn_tuning_subject nn_specialization_subject(const nn_specialization *specialization,
                                            const nn_device_context *device, int64_t rows);

#endif
