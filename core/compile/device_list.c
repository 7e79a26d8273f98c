#include "core/compile/device_list.h"

#include "core/base/error.h"
#include "core/compile/selection.h"

static nninfer_status select_by_queue(nn_device_list *devices, nn_arena *arena,
                                      cl_command_queue queue, nn_selection *selection) {
    nn_device *device = NN_NEW(arena, nn_device, 1);
    if (!device)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_device_of_queue(queue, device));
    NN_TRY(nn_queue_check(queue, NULL));
    *selection = (nn_selection){{device}, 1};
    return nn_queue_retain(queue, &devices->queue);
}

/* Among devices that are left to our choice, those that a bundle is for win. */
static void prefer_bundled(const nn_bundle *bundle, nn_selection *selection) {
    size_t kept = 0;
    for (size_t i = 0; bundle && !selection->shares_calls && i < selection->count; i++)
        if (nn_archive_find(&bundle->archive,
                            nn_entry_for(&selection->devices[i]->info, "device", ""),
                            &(nn_file){0}))
            selection->devices[kept++] = selection->devices[i];
    selection->count = kept ? kept : selection->count;
}

nninfer_status nn_device_list_open(nn_device_list *devices, nn_arena *arena,
                                   const nn_settings *settings) {
    *devices = (nn_device_list){0};
    nn_mutex_init(&devices->lock);
    nn_selection selection;
    NN_TRY(settings->queue ? select_by_queue(devices, arena, settings->queue, &selection)
                           : nn_select_devices(settings->device, &selection));
    if (selection.passed_over)
        nn_log(&settings->logger, NNINFER_LOG_WARNING, "%s is passed over: %s",
               selection.passed_over->info.name, selection.passed_over->info.unusable);
    prefer_bundled(settings->programs->bundle, &selection);
    devices->at = NN_NEW(arena, nn_device_context, selection.count);
    if (!devices->at)
        return NNINFER_ERROR_MEMORY;
    for (; devices->count < selection.count; devices->count++)
        devices->at[devices->count] =
            nn_device_context_of(settings, selection.devices[devices->count]);
    devices->shares_calls = selection.shares_calls;
    return NNINFER_OK;
}

void nn_device_list_close(nn_device_list *devices) {
    for (size_t i = 0; i < devices->count; i++)
        nn_device_context_close(&devices->at[i]);
    nn_queue_release(devices->queue);
    nn_mutex_destroy(&devices->lock);
}
