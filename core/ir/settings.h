/* Checking settings against a layer type's table of attributes. */
#ifndef NN_IR_SETTINGS_H
#define NN_IR_SETTINGS_H

#include "core/base/arena.h"
#include "nninfer/layer.h"

/* The right kind, and within range. */
nninfer_status nn_setting_check(const nninfer_attribute *attribute, const nninfer_setting *setting);

/* One setting for each attribute, in the table's order, from those given and the presets. */
nninfer_status nn_settings_resolve(nn_arena *arena, const nninfer_layer_type *type,
                                   const nninfer_setting *given, const nninfer_setting **resolved);

#endif
