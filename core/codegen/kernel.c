/* A kernel: the prelude, the libraries, each step's macros and stage, and a function that calls
 * them in turn. Nothing that a model's author wrote enters it but numbers. */
#include "core/base/error.h"
#include "core/codegen/writer.h"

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

static void define_input(nn_writer *writer, const nninfer_node *node, const nn_choice *choice,
                         size_t input) {
    const nninfer_value *value = node->inputs[input];
    int64_t packed = input < NNINFER_MAX_PACKED ? choice->plan.packed_bytes[input] : 0;
    int64_t width = nninfer_width(value);
    nn_access access =
        packed
            ? nn_access_constant(
                  writer, (nn_constant){value, node, choice, input, .bytes = (size_t)packed}, width)
            : nn_access_value(writer, value, width);
    nninfer_macros *macros = &writer->macros;
    char name[64];
#define NAME(suffix) (nn_format(name, sizeof name, "IN%zu" suffix, input), name)
    nninfer_define(macros, NAME("(row)"), "%s", access.pointer.text);
    nninfer_define(macros, NAME("_VECTOR(row, i, lanes)"),
                   "%s(LOAD_%s(%s, %s, IN%zu(row) + (i), lanes))", access.widen, access.alignment,
                   access.space, access.type, input);
    nninfer_define(macros, NAME("_REAL(element)"), "%s(element)", access.widen_one);
    nninfer_define(macros, NAME("_TYPE"), "%s", access.type);
    nninfer_define(macros, NAME("_SPACE"), "%s", access.space);
    nninfer_define_int(macros, NAME("_SIZE"), value->count);
    nninfer_define_int(macros, NAME("_WIDTH"), width);
    nninfer_define_int(macros, NAME("_HALF"), *access.widen != 0);
    nninfer_define_int(macros, NAME("_ON_CHIP"), access.on_chip);
    nninfer_define_int(macros, NAME("_TRANSPOSED"), access.element_stride != 0);
    if (access.element_stride)
        nninfer_define(macros, NAME("_COLUMN(i)"), "(IN%zu(0) + (i) * %" PRId64 ")", input,
                       access.element_stride);
#undef NAME
}

static void define_attributes(nninfer_macros *macros, const nninfer_node *node) {
    const nninfer_attribute *attributes = nninfer_attributes_of(node->type);
    for (size_t i = 0; attributes[i].name; i++) {
        if (attributes[i].kind == NNINFER_ATTRIBUTE_INTS)
            continue;
        char name[96];
        nn_format(name, sizeof name, "ATTR_%s", attributes[i].name);
        for (char *letter = name; *letter; letter++) /* toupper depends on the locale */
            if (*letter >= 'a' && *letter <= 'z')
                *letter = (char)(*letter - 'a' + 'A');
        nninfer_define(macros, name, "%s",
                       nn_setting_literal(&attributes[i], &node->settings[i]).text);
    }
}

static void define_head(nn_writer *writer, const nninfer_node *node, const nn_choice *choice) {
    nninfer_macros *macros = &writer->macros;
    nn_text each = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        char name[32];
        nn_format(name, sizeof name, "HAS_IN%zu", i);
        nninfer_define_int(macros, name, node->inputs[i] != NULL);
        if (!node->inputs[i])
            continue;
        define_input(writer, node, choice, i);
        nn_text_printf(&each, " F(%zu)", i);
    }
    nninfer_define(macros, "FOR_EACH_INPUT(F)", "%s", nn_text_string(&each));
    writer->text.failed |= each.failed;
    nn_text_free(&each);
    define_attributes(macros, node);
    for (size_t i = 0; i < NNINFER_MAX_KNOBS && choice->stage->knobs[i]; i++)
        nninfer_define_int(macros, choice->stage->knobs[i], choice->plan.knobs[i]);
    if (choice->stage->define)
        choice->stage->define(node, &choice->plan, macros);
}

static bool in_global(const nn_region *region, const nninfer_value *value, bool written) {
    const nn_place *place = nn_find_place(region, value);
    return place && (written ? place->global : !place->on_chip && !place->written);
}

static bool in_registers(const nn_region *region, const nninfer_value *value) {
    const nn_place *place = nn_find_place(region, value);
    return place && place->in_registers;
}

/* Whether the step's store leaves the rows in global memory alone. */
static bool stores_on_chip(const nn_region *region, const nn_step *step) {
    for (size_t i = 0; i < nn_step_result_count(step); i++) {
        const nninfer_node *node = nn_step_node(step, i);
        if (in_global(region, node->output, true))
            return false;
        for (size_t k = 0; k < node->input_count && node != step->head; k++)
            if (in_global(region, node->inputs[k], false))
                return false;
    }
    return true;
}

void nn_write_step(nn_writer *writer, size_t index) {
    const nn_step *step = &writer->region->steps[index];
    const nn_choice *choice = &writer->region->choices[index];
    const nninfer_value *output = &nn_step_result(step, 0)->base;
    nninfer_macros *macros = &writer->macros;
    nn_text_printf(&writer->text, "\n#line 1 \"step %zu\"\n", index);
    nn_write_epilogue(writer, index);
    const char *held = choice->plan.held_vectors ? ", floatv *HELD" : "";
    nninfer_define(macros, "STAGE", "INLINE void stage%zu(PARAMETERS%s)", index, held);
    if (*held || choice->plan.holds_scratch)
        nninfer_define(macros, "HOLD", "INLINE void hold%zu(PARAMETERS%s)", index, held);
    nninfer_define(macros, "OWN(name)", "stage%zu_##name", index);
    nninfer_define_int(macros, "IN_PLACE", choice->plan.in_place);
    nninfer_define(macros, "STORE_VECTOR(row, i, value, lanes)",
                   "store%zu(ARGUMENTS, row, i, (%sv)(value), lanes)", index,
                   nn_cl_type(output->type));
    nninfer_define(macros, "OUT_TYPE", "%s", nn_cl_type(output->type));
    nninfer_define_int(macros, "OUT_ON_CHIP", stores_on_chip(writer->region, step));
    nninfer_define_int(macros, "IN0_IN_REGISTERS",
                       step->head && in_registers(writer->region, step->head->inputs[0]));
    nninfer_define_int(
        macros, "OUT_IN_REGISTERS",
        in_registers(writer->region, &nn_step_result(step, nn_step_result_count(step) - 1)->base));
    nninfer_define_int(macros, "OUT_RECTIFIED", nn_ends_rectified(step));
    nninfer_define_int(macros, "OUT_SIZE", output->count);
    nninfer_define_int(macros, "OUT_WIDTH", nn_step_line(step));
    nninfer_define(macros, "SCRATCH", "((local float *)(chip + %" PRId64 "))",
                   choice->scratch_offset);
    if (choice->stage->fault) {
        if (!writer->sends) /* or else each group has its own */
            nn_use_argument(writer, (nn_argument){NN_ARG_FAULT});
        nn_argument first = {NN_ARG_FIRST_STEP, writer->region->first};
        nninfer_define(macros, "FAULT()", "atomic_max(fault, %s + %zu)",
                       nn_use_argument(writer, first).text, index + 1);
    }
    if (step->head)
        define_head(writer, step->head, choice);
    nn_text_printf(&writer->text, "%s\n", choice->stage->source);
    nn_end_macros(macros);
}

void nn_write_parameters(nn_text *header, const nn_writer *writer, const char *parameters,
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

void nn_write_prelude(nn_text *header, const nn_writer *writer) {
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

static void write_header(nn_text *text, const nn_writer *writer) {
    const nn_region *region = writer->region;
    if (!writer->target->cooperative && region->local_bytes <= MAX_PRIVATE_BYTES)
        nn_text_append(text, "#define local private // one item shares with nobody\n");
    nn_text_printf(text, "#define PARTS %" PRId64 "\n", region->parts);
    bool registers = nn_passes_registers(region);
    nn_write_parameters(text, writer, registers ? "uint4 *REGISTERS, " : "",
                        registers ? "REGISTERS, " : "");
    nn_write_prelude(text, writer);
}

void nn_begin_kernel(nn_writer *writer) {
    *writer->kernel = (nn_kernel){0};
    writer->macros = (nninfer_macros){.text = &writer->text, .writer = writer};
    writer->text.failed = write_libraries(writer) != NNINFER_OK;
}

nninfer_status nn_end_kernel(nn_writer *writer, nn_text *header) {
    nn_text_append(header, nn_text_string(&writer->text));
    bool failed = header->failed || writer->text.failed;
    writer->kernel->source = failed ? NULL : nn_arena_string(writer->arena, header->data);
    nn_text_free(&writer->text);
    nn_text_free(header);
    return writer->kernel->source ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

nninfer_status nn_kernel_generate(nn_arena *arena, const nn_region *region,
                                  const nninfer_target *target, nn_kernel_options options,
                                  nn_kernel *kernel) {
    nn_writer writer = {.arena = arena,
                        .region = region,
                        .target = target,
                        .options = options,
                        .kernel = kernel,
                        .has_tables = true};
    nn_begin_kernel(&writer);
    for (size_t i = 0; i < region->count; i++)
        nn_write_step(&writer, i);
    nn_write_entry(&writer);

    nn_text header = {0};
    write_header(&header, &writer);
    return nn_end_kernel(&writer, &header);
}
