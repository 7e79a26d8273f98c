/* A kernel: the prelude, the libraries, each step's macros and stage, and a function that calls
 * them in turn. Nothing that a model's author wrote enters it but numbers. */
#include "core/base/error.h"
#include "core/codegen/entry.h"
#include "core/codegen/persistent.h"
#include "core/codegen/step.h"
#include "core/ir/constant.h"

#include "core/codegen/halves.cl.h"
#include "core/codegen/prelude.cl.h"
#include "core/codegen/rounding.cl.h"

#include <inttypes.h>
#include <string.h>

static nninfer_status add_library(nn_writer *writer, const char ***seen, size_t *count,
                                  const char *library) {
    if (!library)
        return NNINFER_OK;
    for (size_t i = 0; i < *count; i++)
        if ((*seen)[i] == library || !strcmp((*seen)[i], library))
            return NNINFER_OK;
    *seen = nn_arena_grow(writer->arena, *seen, *count, sizeof library);
    if (!*seen)
        return NNINFER_ERROR_MEMORY;
    (*seen)[(*count)++] = library;
    nn_text_printf(&writer->text, "%s\n", library);
    return NNINFER_OK;
}

static nninfer_status write_libraries(nn_writer *writer) {
    const nn_region *region = writer->region;
    const char **seen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < region->count; i++) {
        NN_TRY(add_library(writer, &seen, &count, region->choices[i].stage->library));
        for (size_t k = 0; k < region->steps[i].map_count; k++)
            NN_TRY(add_library(writer, &seen, &count, region->steps[i].maps[k]->type->map.library));
    }
    return NNINFER_OK;
}

/* What every stage takes: the signature's arguments, then these, then those of its tile. */
static void write_parameters(nn_text *header, const nn_writer *writer, const char *parameters,
                             const char *arguments) {
    nn_text_append(header, "#define PARAMETERS ");
    nn_signature_write(&writer->kernel->signature, NN_STAGE_PARAMETERS, header);
    nn_text_printf(header, "%slocal uchar *chip, int tile_rows, int tile_part\n#define ARGUMENTS ",
                   parameters);
    nn_signature_write(&writer->kernel->signature, NN_STAGE_ARGUMENTS, header);
    nn_text_printf(header, "%schip, tile_rows, tile_part\n", arguments);
}

/* A CPU's driver allocates local memory for each dispatch; this much is safe on any stack. */
enum { MAX_PRIVATE_BYTES = 16 << 10 };

/* Only where it is needed, since such a kernel is built twice. */
static bool needs_warpgroup_unit(const nn_writer *writer) {
    bool needed = writer->region->local_bytes > writer->target->local_bytes;
    for (size_t i = 0; i < writer->region->count; i++)
        needed |= (writer->region->choices[i].stage->units & NNINFER_UNIT_WARPGROUP) != 0;
    return needed;
}

static void write_prelude(nn_text *header, const nn_writer *writer) {
    const nninfer_target *target = writer->target;
    nn_text_printf(header,
                   "#define COOPERATIVE %d\n#define VECTOR %d\n#define ITEMS %d\n"
                   "#define HALF_PRECISION %d\n#define TILE_ROWS %" PRId64 "\n%s\n%s\n%s\n%s\n",
                   target->cooperative, target->vector, writer->region->items,
                   target->precision == NNINFER_PRECISION_F16, writer->region->tile_rows,
                   prelude_cl, rounding_cl,
                   writer->options.matrix_unit ? writer->options.matrix_unit : "", halves_cl);
    if (writer->options.warpgroup_unit && needs_warpgroup_unit(writer))
        nn_text_append(header, writer->options.warpgroup_unit);
}

static void write_region_header(nn_text *text, const nn_writer *writer) {
    const nn_region *region = writer->region;
    if (!writer->target->cooperative && region->local_bytes <= MAX_PRIVATE_BYTES)
        nn_text_append(text, "#define local private // one item shares with nobody\n");
    nn_text_printf(text, "#define PARTS %" PRId64 "\n", region->parts);
    bool registers = nn_passes_registers(region);
    write_parameters(text, writer, registers ? "uint4 *REGISTERS, " : "",
                     registers ? "REGISTERS, " : "");
}

/* The size of the input, if the first kernel is to take it as an argument; else 0. */
static size_t inline_words(const nn_plan *plan) {
    const nn_region *first = plan->regions;
    size_t rows = (size_t)plan->request.rows, words = rows * plan->row_bytes[0] / sizeof(uint32_t);
    bool reads_it = false;
    for (size_t i = 0; i < first->operand_count; i++)
        reads_it |= first->operands[i].port && !first->operands[i].written;
    return plan->request.limits.target.cooperative && plan->request.steps->input_count == 1 &&
                   reads_it && plan->row_bytes[0] % sizeof(uint32_t) == 0 &&
                   words <= NN_MAX_INLINE_WORDS && nn_region_groups(first, rows) == 1 &&
                   first->operand_count < NN_MAX_ARGUMENTS / 2
               ? words
               : 0;
}

/* The header is written last, since the steps decide which arguments there are. */
nninfer_status nn_kernel_generate(nn_arena *arena, const nn_plan *plan, size_t index,
                                  nn_kernel_options options, nn_kernel *kernel, nn_text *source) {
    nn_region whole;
    if (plan->persistent) {
        NN_TRY(nn_join_regions(arena, plan, &whole));
        options.matrix_unit = options.warpgroup_unit = NULL; /* its plan uses neither */
    }
    *kernel = (nn_kernel){0};
    nn_writer writer = {.arena = arena,
                        .region = plan->persistent ? &whole : &plan->regions[index],
                        .target = &plan->request.limits.target,
                        .options = options,
                        .kernel = kernel,
                        .inline_words = index || plan->persistent ? 0 : inline_words(plan),
                        .sends = plan->persistent != NULL};
    writer.macros = (nninfer_macros){.text = &writer.text, .writer = &writer};
    if (write_libraries(&writer) != NNINFER_OK)
        writer.text.failed = true;
    if (plan->persistent) {
        nn_write_persistent(&writer, plan, &whole);
        write_parameters(source, &writer, "uint tag, local int *fault, ", "tag, fault, ");
    } else {
        for (size_t i = 0; i < writer.region->count; i++)
            nn_write_step(&writer, i);
        nn_write_entry(&writer);
        write_region_header(source, &writer);
    }
    write_prelude(source, &writer);
    nn_text_append(source, nn_text_string(&writer.text));
    source->failed |= writer.text.failed;
    nn_text_free(&writer.text);
    return nn_text_status(source);
}

static nninfer_status pack_constant(const nn_constant *constant, void *start) {
    if (!constant->node) {
        const void *data = NULL;
        NN_TRY(nn_constant_read(constant->value, &data));
        memcpy(start, data, constant->bytes);
        nn_constant_done(constant->value);
        return NNINFER_OK;
    }
    nn_loaded_node loaded;
    nninfer_status status = nn_node_load(constant->node, &loaded);
    if (status == NNINFER_OK)
        constant->choice->stage->pack(&loaded.node, &constant->choice->plan, constant->input,
                                      start);
    nn_node_unload(&loaded);
    return status;
}

nninfer_status nn_kernel_pack(const nn_kernel *kernel, void *weights) {
    for (size_t i = 0; i < kernel->constant_count; i++) {
        const nn_constant *constant = &kernel->constants[i];
        char *start = (char *)weights + constant->offset;
        size_t end = i + 1 < kernel->constant_count ? constant[1].offset : kernel->weight_bytes;
        NN_TRY(pack_constant(constant, start));
        memset(start + constant->bytes, 0, end - constant->offset - constant->bytes);
    }
    return NNINFER_OK;
}
