#include "core/codegen/step.h"

#include "core/codegen/access.h"
#include "core/codegen/epilogue.h"
#include "core/codegen/macros.h"
#include "core/codegen/types.h"

#include <inttypes.h>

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

/* Whether the output has input 0 in it already, because the two are one history. */
static void define_kept(nn_writer *writer, const nninfer_node *node) {
    const nn_region *region = writer->region;
    const nn_operand *from = nn_find_operand(region, node->inputs[0]);
    const nn_operand *to = nn_find_operand(region, node->output);
    if (from && to && from->history && to->history && !from->on_chip && !to->on_chip)
        nninfer_define(&writer->macros, "IN0_KEPT", "(value%td == value%td)",
                       from - region->operands, to - region->operands);
    else
        nninfer_define_int(&writer->macros, "IN0_KEPT", 0);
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
    if (NNINFER_FIELD(node->type, extends))
        define_kept(writer, node);
    if (nn_draws(node->type))
        nninfer_define(macros, "ROW_NUMBER(row)", "(%s + (row))",
                       nn_use_argument(writer, (nn_argument){NN_ARG_ROW_NUMBER}).text);
    for (size_t i = 0; i < NNINFER_MAX_KNOBS && choice->stage->knobs[i]; i++)
        nninfer_define_int(macros, choice->stage->knobs[i], choice->plan.knobs[i]);
    if (choice->stage->define)
        choice->stage->define(node, &choice->plan, macros);
}

static bool in_global(const nn_region *region, const nninfer_value *value, bool written) {
    const nn_operand *operand = nn_find_operand(region, value);
    return operand && (written ? operand->global : !operand->on_chip && !operand->written);
}

static bool in_registers(const nn_region *region, const nninfer_value *value) {
    const nn_operand *operand = nn_find_operand(region, value);
    return operand && operand->in_registers;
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

#define TAKE "INLINE void NAMED(take)(PARAMETERS, int line, int column, floatv value)"

static int64_t prologue_sharers(const nn_region *region) {
    const nninfer_stage_plan *taker = &region->choices[1].plan;
    int64_t lines =
        region->tile_rows * nn_step_result(region->steps, 0)->base.count / taker->taken_width;
    return region->parts / nninfer_ceil_div(lines, taker->taken_lines);
}

static void define_prologue(nn_writer *writer) {
    const nninfer_stage_plan *taker = &writer->region->choices[1].plan;
    nninfer_macros *macros = &writer->macros;
    nn_text_append(&writer->text, TAKE ";\n");
    nninfer_define_int(macros, "PROLOGUE_LINES", taker->taken_lines);
    nninfer_define_int(macros, "PROLOGUE_WIDTH", taker->taken_width);
    nninfer_define(macros, "PROLOGUE_FIRST", "((int)((uint)PART / %" PRId64 ") * PROLOGUE_LINES)",
                   writer->sharers);
    nninfer_define(macros, "HAND_OVER(line, column, stored)",
                   "do { const floatv nn_y = stored; NAMED(take)(ARGUMENTS, line, column, "
                   "%s(nn_y)); } while (0)",
                   nn_ends_rectified(writer->region->steps) ? "NOT_NEGATIVE" : "");
}

void nn_write_step(nn_writer *writer, size_t index) {
    const nn_step *step = &writer->region->steps[index];
    const nn_choice *choice = &writer->region->choices[index];
    const nninfer_value *output = &nn_step_result(step, 0)->base;
    nninfer_macros *macros = &writer->macros;
    nn_text_printf(&writer->text, "\n#line 1 \"step %zu\"\n", index);
    if (nn_step_is_empty(step)) {
        nn_text_printf(&writer->text, "INLINE void NAMED(stage%zu)(PARAMETERS) {}\n", index);
        return;
    }
    writer->sharers = nn_is_prologue(writer->region, step) ? prologue_sharers(writer->region) : 0;
    nn_write_epilogue(writer, index);
    if (writer->sharers)
        define_prologue(writer);
    else if (writer->region->prologue)
        nninfer_define(macros, "TAKE", TAKE);
    const char *held = choice->plan.held_vectors ? ", floatv *HELD" : "";
    nninfer_define(macros, "STAGE", "INLINE void NAMED(stage%zu)(PARAMETERS%s)", index, held);
    if (*held || choice->plan.holds_scratch)
        nninfer_define(macros, "HOLD", "INLINE void NAMED(hold%zu)(PARAMETERS%s)", index, held);
    nninfer_define(macros, "OWN(name)", "NAMED(stage%zu_##name)", index);
    nninfer_define_int(macros, "IN_PLACE", choice->plan.in_place);
    nninfer_define(macros, "STORE_VECTOR(row, i, value, lanes)",
                   "NAMED(store%zu)(ARGUMENTS, row, i, (%sv)(value), lanes)", index,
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
    if (choice->stage->fault && writer->target->emitted) {
        nninfer_define(macros, "FAULT()", "(*fault = 1)");
    } else if (choice->stage->fault) {
        if (!writer->sends) /* or else each group has its own */
            nn_use_argument(writer, (nn_argument){NN_ARG_FAULT});
        nn_argument first = {NN_ARG_FIRST_STEP, writer->region->first};
        nninfer_define(macros, "FAULT()", "atomic_max(fault, %s + %zu)",
                       nn_use_argument(writer, first).text, index + 1);
    }
    if (step->head)
        define_head(writer, step->head, choice);
    else
        nninfer_define_lines(macros, output, nn_step_line(step));
    nn_text_printf(&writer->text, "%s\n", choice->stage->source);
    nn_end_macros(macros);
}
