#include "core/compile/bind.h"

#include "core/base/error.h"

#include <string.h>

static nninfer_status set_buffer(cl_kernel kernel, size_t position, const cl_mem *buffer) {
    return nn_cl_kernel_set(kernel, position, sizeof(cl_mem), buffer);
}

static nninfer_status set_inline_input(cl_kernel kernel, size_t position, size_t words,
                                       const nn_bindings *bindings) {
    nn_inline_input input = {(uint32_t)(bindings->inline_bytes / sizeof(uint32_t))};
    if (bindings->inline_bytes)
        memcpy(input.words, bindings->inline_input, bindings->inline_bytes);
    return nn_cl_kernel_set(kernel, position, (1 + words) * sizeof(uint32_t), &input);
}

static nninfer_status set_port(cl_kernel kernel, size_t position, const nn_argument *argument,
                               const nn_bindings *to) {
    const nninfer_value *value = &argument->operand->value->base;
    size_t port = to->buffer_of[argument->operand->value->id], size = nn_type_size(value->type);
    const nn_held_port *held = to->held && to->held[port].buffer ? &to->held[port] : NULL;
    if (argument->kind == NN_ARG_PORT)
        return set_buffer(kernel, position, held ? &held->buffer : &to->ports[port]);
    cl_ulong2 place = {{0, (cl_ulong)value->count}};
    if (held)
        place =
            (cl_ulong2){{(held->start + to->held_row * held->pitch) / size, held->pitch / size}};
    return nn_cl_kernel_set(kernel, position, sizeof place, &place);
}

static nninfer_status set(cl_kernel kernel, size_t position, const nn_argument *argument,
                          const nn_built_kernel *built, const nn_bindings *to) {
    switch (argument->kind) {
    case NN_ARG_PORT:
    case NN_ARG_PLACE:
        return set_port(kernel, position, argument, to);
    case NN_ARG_SCRATCH:
        return set_buffer(kernel, position,
                          &to->scratch[to->buffer_of[argument->operand->value->id]]);
    case NN_ARG_LARGE_CONSTANT:
        return set_buffer(kernel, position, &built->large_constants[argument->index]);
    case NN_ARG_WEIGHTS:
        return set_buffer(kernel, position, &built->weights);
    case NN_ARG_FAULT:
        return set_buffer(kernel, position, &to->fault);
    case NN_ARG_MAIL:
        return set_buffer(kernel, position, &to->mail);
    case NN_ARG_BOARD:
        return set_buffer(kernel, position, &to->board);
    case NN_ARG_LAUNCH:
        return nn_cl_kernel_set(kernel, position, sizeof to->launch, &to->launch);
    case NN_ARG_SLICE:
        return nn_cl_kernel_set(kernel, position, sizeof to->slice, &to->slice);
    case NN_ARG_FIRST_STEP:
        return nn_cl_kernel_set(kernel, position, sizeof(cl_int),
                                &(cl_int){(cl_int)argument->index});
    case NN_ARG_SIZE:
        return nn_cl_kernel_set(kernel, position, sizeof(cl_int), &to->sizes[argument->index]);
    case NN_ARG_ROW_NUMBER:
        return nn_cl_kernel_set(kernel, position, sizeof to->row_number, &to->row_number);
    case NN_ARG_INLINE_INPUT:
        break;
    }
    return set_inline_input(kernel, position, argument->index, to);
}

nninfer_status nn_bind(cl_kernel kernel, const nn_built_kernel *built, unsigned kinds,
                       const nn_bindings *bindings) {
    const nn_signature *signature = &built->kernel.signature;
    for (size_t i = 0; i < signature->count; i++)
        if (signature->arguments[i].kind & kinds)
            NN_TRY(set(kernel, i, &signature->arguments[i], built, bindings));
    return NNINFER_OK;
}
