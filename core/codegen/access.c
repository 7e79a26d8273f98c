#include "core/codegen/access.h"

#include "core/codegen/types.h"

#include <inttypes.h>
#include <string.h>

const nn_operand *nn_find_operand(const nn_region *region, const nninfer_value *value) {
    const nn_value *storage = nn_storage_of(value);
    for (size_t i = 0; i < region->operand_count; i++)
        if (region->operands[i].value == storage)
            return &region->operands[i];
    return NULL;
}

/* `padded` memory starts every row on a vector. A CPU may be reading the caller's own memory,
 * of any alignment, and loses nothing by assuming none. */
static const char *alignment(const nn_writer *writer, const nninfer_value *value, int64_t line,
                             bool padded) {
    bool aligned = (nn_cl_is_float(value->type) || (padded && value->type == NNINFER_BOOL)) &&
                   (line % writer->target->vector == 0 || (padded && line == value->count));
    return aligned && (padded || writer->target->cooperative) ? "ALIGNED" : "UNALIGNED";
}

static nn_access access_to(nninfer_type stored, const char *space, const char *alignment) {
    bool half = stored == NNINFER_FLOAT16;
    return (nn_access){.space = space,
                       .type = nn_cl_stored_type(stored),
                       .widen = half ? "widen" : "",
                       .widen_one = half ? "widen_one" : "",
                       .narrow = half ? "narrow" : "",
                       .alignment = alignment};
}

nninfer_short_text nn_pitch_text(const nn_region *region, const nn_operand *operand) {
    nninfer_short_text pitch = {""};
    if (operand->history)
        nn_format(pitch.text, sizeof pitch.text, "place%td.y", operand - region->operands);
    else
        nn_format(pitch.text, sizeof pitch.text, "%" PRId64, operand->value->base.count);
    return pitch;
}

nn_access nn_access_operand(const nn_writer *writer, const nn_operand *operand, bool on_chip,
                            int64_t line) {
    const nninfer_value *value = &operand->value->base;
    nn_access access = access_to(nn_stored_type(operand), on_chip ? "local" : "global",
                                 alignment(writer, value, line, on_chip));
    access.on_chip = on_chip;
    access.element_stride = on_chip && operand->transposed ? operand->stride : 0;
    if (on_chip)
        nn_format(access.pointer.text, sizeof access.pointer.text,
                  "((local %s *)(chip + %" PRId64 ") + (row) * %" PRId64 ")", access.type,
                  operand->offset, operand->transposed ? 1 : operand->stride);
    else
        nn_format(access.pointer.text, sizeof access.pointer.text, "(value%td + (row) * %s)",
                  operand - writer->region->operands, nn_pitch_text(writer->region, operand).text);
    return access;
}

static size_t reserve_constant(nn_writer *writer, nn_constant constant) {
    nn_kernel *kernel = writer->kernel;
    for (size_t i = 0; i < kernel->constant_count && !constant.node; i++)
        if (kernel->constants[i].value == constant.value && !kernel->constants[i].node)
            return kernel->constants[i].offset;
    nn_constant *constants =
        nn_arena_grow(writer->arena, kernel->constants, kernel->constant_count, sizeof constant);
    if (!constants) {
        writer->text.failed = true;
        return 0;
    }
    nn_use_argument(writer, (nn_argument){NN_ARG_WEIGHTS});
    constant.offset = kernel->weight_bytes;
    constants[kernel->constant_count++] = constant;
    kernel->constants = constants;
    kernel->weight_bytes +=
        (size_t)nninfer_round_up(nninfer_max((int64_t)constant.bytes, 1), NN_CONSTANT_ALIGNMENT);
    return constant.offset;
}

nn_access nn_access_constant(nn_writer *writer, nn_constant constant, int64_t line) {
    nn_access access =
        access_to(constant.value->type, "global", alignment(writer, constant.value, line, true));
    nn_format(access.pointer.text, sizeof access.pointer.text,
              "((global const %s *)(weights + %zu))", access.type,
              reserve_constant(writer, constant));
    return access;
}

/* NN_MAX_LARGE_CONSTANTS if the constant goes among the weights. */
static size_t reserve_large_constant(nn_writer *writer, const nninfer_value *value) {
    nn_kernel *kernel = writer->kernel;
    if (nn_value_bytes(value) < NN_LARGE_CONSTANT_BYTES || nn_value_of(value)->absent ||
        writer->target->emitted)
        return NN_MAX_LARGE_CONSTANTS;
    size_t index = 0;
    while (index < kernel->large_count && kernel->large_constants[index] != value)
        index++;
    if (index == kernel->large_count && index < NN_MAX_LARGE_CONSTANTS)
        kernel->large_constants[kernel->large_count++] = value;
    return index;
}

nn_access nn_access_value(nn_writer *writer, const nninfer_value *value, int64_t line) {
    const nninfer_value *storage = &nn_storage_of(value)->base;
    size_t large = storage->data ? reserve_large_constant(writer, storage) : NN_MAX_LARGE_CONSTANTS;
    if (large < NN_MAX_LARGE_CONSTANTS) {
        nn_access access =
            access_to(storage->type, "global", alignment(writer, storage, line, false));
        access.pointer =
            nn_use_argument(writer, (nn_argument){NN_ARG_LARGE_CONSTANT, large, .large = storage});
        return access;
    }
    if (storage->data)
        return nn_access_constant(
            writer, (nn_constant){.value = storage, .bytes = nn_value_bytes(storage)}, line);
    const nn_operand *operand = nn_find_operand(writer->region, value);
    return nn_access_operand(writer, operand, operand->on_chip, line);
}
