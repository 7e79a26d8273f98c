/* A step's store: the stage's value goes through the folded maps, and then to wherever the
 * results are needed. It always works on vectors; a GPU's compiler drops the unused lanes. */
#include "core/codegen/epilogue.h"

#include "core/codegen/access.h"
#include "core/codegen/macros.h"
#include "core/codegen/sizes.h"
#include "core/codegen/types.h"
#include "core/ir/open.h"

#include <inttypes.h>

static bool is_mask(const nninfer_node *map, const nninfer_value *value) {
    return NNINFER_FIELD(map->type, takes_masks) && value->type == NNINFER_BOOL;
}

/* Bools alone go lane by lane: as masks, true would be less than false. */
static bool takes_vectors(const nninfer_node *map) {
    bool any = nn_cl_is_float(map->output->type), all = any || is_mask(map, map->output);
    for (size_t i = 0; i < map->input_count; i++) {
        any |= nn_cl_is_float(map->inputs[i]->type);
        all &= nn_cl_is_float(map->inputs[i]->type) || is_mask(map, map->inputs[i]);
    }
    return any && all;
}

/* Of an operand or the result, in the map's function. */
static const char *type_in(const nninfer_node *map, const nninfer_value *value) {
    return !takes_vectors(map) ? nn_cl_type(value->type) : is_mask(map, value) ? "intv" : "floatv";
}

/* A map computes with floats, and so is never told that an input is stored as half. */
static const char *expression_of(const nninfer_node *map) {
    if (map->type->map.expression)
        return map->type->map.expression;
    nninfer_value widened[NN_MAX_MAP_OPERANDS];
    const nninfer_value *inputs[NN_MAX_MAP_OPERANDS];
    for (size_t i = 0; i < map->input_count; i++) {
        widened[i] = *map->inputs[i];
        widened[i].type = NNINFER_FLOAT32;
        inputs[i] = map->inputs[i]->type == NNINFER_FLOAT16 ? &widened[i] : map->inputs[i];
    }
    nninfer_node seen = *map;
    seen.inputs = inputs;
    return map->type->map.choose_expression(&seen);
}

static void write_map_function(nn_writer *writer, const nninfer_node *map, size_t step,
                               size_t result) {
    nn_text *text = &writer->text;
    const nninfer_layer_type *type = map->type;
    nn_text_printf(text, "INLINE %s NAMED(map%zu_%zu)(", type_in(map, map->output), step, result);
    for (size_t i = 0; i < map->input_count; i++)
        nn_text_printf(text, "%s%s %s", i ? ", " : "", type_in(map, map->inputs[i]),
                       nninfer_operands_of(type)[i].name);
    nn_text_printf(text, ") { // %s\n", type->name);
    const nninfer_attribute *attributes = nninfer_attributes_of(type);
    for (size_t i = 0; attributes[i].name; i++)
        if (attributes[i].kind != NNINFER_ATTRIBUTE_INTS)
            nn_text_printf(text, "    const %s %s = %s;\n",
                           attributes[i].kind == NNINFER_ATTRIBUTE_FLOAT ? "float" : "int",
                           attributes[i].name,
                           nn_setting_literal(&attributes[i], &map->settings[i]).text);
    nn_text_printf(text, "    return %s;\n}\n", expression_of(map));
}

static void write_load(nn_writer *writer, const nninfer_value *input, const nninfer_shape *whole,
                       int64_t line) {
    nn_text *text = &writer->text;
    const char *type = nn_cl_type(input->type);
    bool repeats = false;
    bool by_lane = nn_broadcast_run(&input->shape, whole, &repeats) % line != 0;
    nn_access access = nn_access_value(writer, input, line);
    int64_t strides[NNINFER_MAX_RANK];
    nninfer_broadcast_strides(&input->shape, whole, strides);

    nninfer_macros macros = {.text = text};
    nn_text_append(text, "\n");
    if (input->count == nninfer_shape_count(whole))
        nninfer_define(&macros, "AT(i)", "(i)");
    else
        nninfer_define_offset(&macros, "AT", whole, strides);
    if (by_lane) {
        nninfer_define(&macros, "LANE(n, s)", "(n < lanes ? %s(%s[AT(i + n)]) : (%s)0)",
                       access.widen_one, access.pointer.text, type);
        nn_text_printf(text, "        (%sv)(EACH_LANE(LANE));\n", type);
    } else if (repeats) {
        nn_text_printf(text, "        (%sv)(%s(%s[AT(i)]));\n", type, access.widen_one,
                       access.pointer.text);
    } else {
        nn_text_printf(text, "        %s(LOAD_%s(%s, %s, %s + AT(i), lanes));\n", access.widen,
                       access.alignment, access.space, access.type, access.pointer.text);
    }
    nn_end_macros(&macros);
}

/* Arithmetic on one real gains nothing from a literal. Without one, layers that differ only in such
 * a number, as the scales of a quantised model do, share a program. */
static bool is_literal(const nninfer_node *map, const nninfer_value *input) {
    return input->data && input->count == 1 && !nninfer_is_replaceable(input) &&
           (map->output->shape.rank > 0 || input->type != NNINFER_FLOAT32);
}

/* The earlier result of the step that `input` is, or SIZE_MAX. */
static size_t result_of(const nn_step *step, size_t end, const nninfer_value *input) {
    for (size_t earlier = 0; earlier < end; earlier++)
        if (nn_step_result(step, earlier) == nn_storage_of(input))
            return earlier;
    return SIZE_MAX;
}

static bool is_size(const nninfer_value *input) {
    return nn_is_unsettled(input) && nn_open_of(input)->elements && input->count == 1;
}

static bool is_loaded(const nn_step *step, size_t result, size_t operand) {
    const nninfer_node *map = nn_step_node(step, result);
    const nninfer_value *input = map->inputs[operand];
    return result_of(step, result, input) == SIZE_MAX && !is_size(input) && !is_literal(map, input);
}

static void write_operand(nn_writer *writer, const nn_step *step, size_t result, size_t operand,
                          bool fetched) {
    const nninfer_node *map = nn_step_node(step, result);
    const nninfer_value *input = map->inputs[operand];
    const char *type = nn_cl_type(input->type);
    nn_text_printf(&writer->text, "    const %sv x%zu_%zu =", type, result, operand);
    if (result_of(step, result, input) != SIZE_MAX)
        nn_text_printf(&writer->text, " y%zu;\n", result_of(step, result, input));
    else if (is_size(input))
        nn_text_printf(&writer->text, " (%sv)((%s)%s);\n", type, type,
                       nn_size_text(writer, nninfer_size_at(input, 0)).text);
    else if (is_literal(map, input))
        nn_text_printf(&writer->text, " (%sv)(%s);\n", type,
                       nn_literal(input->type, input->data).text);
    else if (fetched)
        nn_text_printf(&writer->text, " fetched->x%zu_%zu;\n", result, operand);
    else
        write_load(writer, input, &map->output->shape, nn_step_line(step));
}

#define FOR_EACH_LOAD(step, result, operand) \
    for (size_t result = 1; (result) < nn_step_result_count(step); (result)++) \
        for (size_t operand = 0; (operand) < nn_step_node(step, result)->input_count; (operand)++) \
            if (is_loaded(step, result, operand))

/* For a stage that reads the maps' operands of several stores before it makes the first. */
static void write_fetch(nn_writer *writer, const nn_step *step, size_t index) {
    nn_text *text = &writer->text;
    nn_text_append(text, "typedef struct {\n    int none;\n");
    FOR_EACH_LOAD(step, result, operand) {
        nn_text_printf(text, "    %sv x%zu_%zu;\n",
                       nn_cl_type(nn_step_node(step, result)->inputs[operand]->type), result,
                       operand);
    }
    nn_text_printf(text,
                   "} NAMED(fetched%zu);\nINLINE void NAMED(fetch%zu)(PARAMETERS, int row, int i, "
                   "int lanes, NAMED(fetched%zu) *fetched) {\n",
                   index, index, index);
    FOR_EACH_LOAD(step, result, operand) {
        const nninfer_node *map = nn_step_node(step, result);
        nn_text_printf(text, "    fetched->x%zu_%zu =", result, operand);
        write_load(writer, map->inputs[operand], &map->output->shape, nn_step_line(step));
    }
    nn_text_append(text, "}\n");
    nninfer_define(&writer->macros, "FETCHED", "NAMED(fetched%zu)", index);
    nninfer_define(&writer->macros, "FETCH_FOR(row, i, lanes, fetched)",
                   "NAMED(fetch%zu)(ARGUMENTS, row, i, lanes, fetched)", index);
    nninfer_define(&writer->macros, "STORE_FETCHED(row, i, value, lanes, fetched)",
                   "NAMED(store%zu)(ARGUMENTS, row, i, value, lanes, fetched)", index);
}

static void write_map_call(nn_writer *writer, const nninfer_node *map, size_t step, size_t result) {
    nn_text *text = &writer->text;
    const char *type = nn_cl_type(map->output->type);
    bool whole = takes_vectors(map);
    nn_text_printf(text, "    const %sv y%zu = (%sv)%s(", type, result, type,
                   whole && is_mask(map, map->output) ? "nn_bools_of" : "");
    for (int lane = 0; lane < (whole ? 1 : writer->target->vector); lane++) {
        nn_text_printf(text, "%sNAMED(map%zu_%zu)(", lane ? ", " : "", step, result);
        for (size_t i = 0; i < map->input_count; i++) {
            bool mask = whole && is_mask(map, map->inputs[i]);
            nn_text_printf(text, mask ? "%snn_mask_of(x%zu_%zu)" : "%sx%zu_%zu", i ? ", " : "",
                           result, i);
            if (!whole)
                nn_text_printf(text, ".s%x", (unsigned)lane);
        }
        nn_text_append(text, ")");
    }
    nn_text_append(text, ");\n");
}

/* Of the variable y + `result`. The stage may keep the chip's copy for itself to store. */
static void write_stores(nn_writer *writer, const nninfer_value *value, int64_t line, size_t result,
                         bool kept) {
    const nn_operand *operand = nn_find_operand(writer->region, value);
    for (int on_chip = 0; operand && on_chip <= !kept; on_chip++) {
        if (!(on_chip ? operand->on_chip && !operand->in_registers && !operand->handed_over
                      : operand->global))
            continue;
        if (writer->sharers)
            nn_text_printf(&writer->text, "    if (PART %% %" PRId64 " == 0)\n", writer->sharers);
        nn_access access = nn_access_operand(writer, operand, on_chip, line);
        if (writer->sends && !on_chip)
            nn_text_printf(&writer->text, "    SEND%td(i, %s(y%zu), lanes)\n",
                           operand - writer->region->operands, access.narrow, result);
        else if (access.element_stride)
            nn_text_printf(&writer->text, "    STORE_STRIDED(%s, i, %" PRId64 ", y%zu, lanes);\n",
                           access.pointer.text, access.element_stride, result);
        else
            nn_text_printf(&writer->text, "    STORE_%s(%s, %s, %s + i, %s(y%zu), lanes);\n",
                           access.alignment, access.space, access.type, access.pointer.text,
                           access.narrow, result);
    }
}

bool nn_ends_rectified(const nn_step *step) {
    size_t count = nn_step_result_count(step);
    const nninfer_node *last = nn_step_node(step, count - 1);
    return count > 1 && last->type->map.rectifies &&
           nn_storage_of(last->inputs[0]) == nn_step_result(step, count - 2);
}

/* The macros by which a stage with several outputs reaches each. Only the first has maps. */
static void write_further_stores(nn_writer *writer, const nninfer_node *node, size_t index) {
    nninfer_macros *macros = &writer->macros;
    nninfer_define(macros, "STORE_VECTOR_TO(n, row, i, value, lanes)",
                   "OUT##n##_STORE(row, i, value, lanes)");
    nninfer_define(macros, "STORE_TO(n, row, i, value)",
                   "OUT##n##_STORE(row, i, (OUT##n##_TYPE)(value), 1)");
    for (size_t k = 0; k < node->output_count; k++) {
        const nninfer_value *output = node->outputs[k];
        const char *type = nn_cl_type(output->type);
        char name[64], store[64];
        nn_format(store, sizeof store, k ? "NAMED(store%zu_%zu)" : "NAMED(store%zu)", index, k);
#define NAME(suffix) (nn_format(name, sizeof name, "OUT%zu" suffix, k), name)
        nninfer_define(macros, NAME("_STORE(row, i, value, lanes)"),
                       "%s(ARGUMENTS, row, i, (%sv)(value), lanes)", store, type);
        nninfer_define(macros, NAME("_TYPE"), "%s", type);
        nninfer_define_int(macros, NAME("_SIZE"), output->count);
        nninfer_define_int(macros, NAME("_WIDTH"), nninfer_width(output));
#undef NAME
        if (k == 0)
            continue;
        nn_text_printf(&writer->text,
                       "INLINE void %s(PARAMETERS, int row, int i, %sv y0, int lanes) {\n", store,
                       type);
        write_stores(writer, output, nninfer_width(output), 0, false);
        nn_text_append(&writer->text, "}\n");
    }
}

/* The result that OUT_COLUMN is defined for, or NN_NONE. */
static size_t define_columns(nn_writer *writer, size_t index) {
    const nn_step *step = &writer->region->steps[index];
    for (size_t i = 0;
         writer->region->choices[index].plan.stores_columns && i < nn_step_result_count(step);
         i++) {
        const nn_operand *operand = nn_find_operand(writer->region, &nn_step_result(step, i)->base);
        if (operand && operand->on_chip && operand->transposed) {
            nninfer_define(&writer->macros, "OUT_COLUMN(i)",
                           "((local float *)(chip + %" PRId64 ") + (i) * %" PRId64 ")",
                           operand->offset, operand->stride);
            return i;
        }
    }
    return NN_NONE;
}

void nn_write_epilogue(nn_writer *writer, size_t index) {
    const nn_step *step = &writer->region->steps[index];
    size_t first_map = step->head != NULL, count = nn_step_result_count(step);
    for (size_t result = first_map; result < count; result++)
        write_map_function(writer, nn_step_node(step, result), index, result);

    size_t kept = define_columns(writer, index);
    bool fetches = writer->region->choices[index].plan.fetches;
    if (fetches)
        write_fetch(writer, step, index);
    nn_text_printf(&writer->text,
                   "INLINE floatv NAMED(store%zu)(PARAMETERS, int row, int i, %sv %s, int lanes",
                   index, nn_cl_type(nn_step_result(step, 0)->base.type),
                   step->head ? "y0" : "unused");
    if (fetches)
        nn_text_printf(&writer->text, ", const NAMED(fetched%zu) *fetched", index);
    nn_text_append(&writer->text, ") {\n");
    for (size_t result = first_map; result < count; result++) {
        const nninfer_node *map = nn_step_node(step, result);
        for (size_t operand = 0; operand < map->input_count; operand++)
            write_operand(writer, step, result, operand, fetches);
        write_map_call(writer, map, index, result);
    }
    for (size_t result = 0; result < count; result++)
        write_stores(writer, &nn_step_result(step, result)->base, nn_step_line(step), result,
                     result == kept);
    if (kept != NN_NONE)
        nn_text_printf(&writer->text, "    return y%zu;\n}\n", kept);
    else if (nn_cl_is_float(nn_step_result(step, count - 1)->base.type))
        nn_text_printf(&writer->text, "    return y%zu;\n}\n", count - 1 - nn_ends_rectified(step));
    else
        nn_text_append(&writer->text, "    return 0;\n}\n");
    if (step->head && step->head->output_count > 1)
        write_further_stores(writer, step->head, index);
}
