#include "core/codegen/persistent.h"

#include "core/base/error.h"
#include "core/codegen/entry.h"
#include "core/codegen/macros.h"
#include "core/codegen/step.h"
#include "core/codegen/types.h"

#include "core/codegen/persistent.cl.h"

#include <inttypes.h>

static const char *type_of(const nn_operand *operand) {
    return nn_cl_stored_type(nn_stored_type(operand));
}

static void define_sending(nninfer_macros *macros, const nn_plan *plan, const nn_region *region) {
    for (size_t i = 0; i < region->operand_count; i++) {
        const nn_operand *operand = &region->operands[i];
        if (!operand->global || !operand->written)
            continue;
        const nn_route *route = &plan->persistent->routes[operand->value->id];
        char name[64], to[2][128] = {"", ""};
        for (int mail = 0; mail <= 1; mail++)
            if (mail ? route->mail : route->board)
                nn_format(to[mail], sizeof to[mail],
                          "SEND(%s, %s + %" PRId64 ", %" PRId64 ", i, vector, lanes);",
                          type_of(operand), mail ? "mail" : "board",
                          mail ? route->mail : route->board, operand->value->base.count);
        nn_format(name, sizeof name, "SEND%zu(i, vector, lanes)", i);
        nninfer_define(macros, name, "%s %s", to[0], to[1]);
    }
}

static void write_stages(nn_writer *writer, const nn_plan *plan, nn_region *whole) {
    for (const nn_region *region = plan->regions; region < plan->regions + plan->region_count;
         region++) {
        nninfer_macros macros = {.text = &writer->text};
        whole->operands = region->operands;
        whole->operand_count = region->operand_count;
        nninfer_define_int(&macros, "PARTS", region->parts);
        define_sending(&macros, plan, region);
        for (size_t i = 0; i < region->count; i++)
            nn_write_step(writer, region->first + i);
        nn_end_macros(&macros);
    }
}

static void begin_branch(nn_text *text, int64_t first_group, int64_t groups) {
    nn_text_printf(text,
                   "    %sif (get_group_id(0) < %" PRId64 ") {\n"
                   "    const int tile_part = (int)get_group_id(0) - %" PRId64 ";\n",
                   first_group ? "else " : "", first_group + groups, first_group);
}

static void begin_loop(nn_text *text, bool first, bool polls_host) {
    nn_text_printf(text, "    REJOIN();\n%s    for (;; tag++) {\n    REJOIN();\n    AWAIT(%d,",
                   first ? "    CALL_THE_ROLL()\n" : "", polls_host);
}

static const char END_OF_WAIT[] = ")\n    SYNC();\n    if (*leaving) break;\n";
static const char END_OF_BRANCH[] = "    if (ONE_CALL) break;\n    }\n    }\n";

static void write_relay(nn_text *text, const nn_plan *plan) {
    begin_branch(text, 0, 1);
    begin_loop(text, true, true);
    for (size_t i = 0; i < plan->persistent->relayed_count; i++) {
        const nn_route *route = &plan->persistent->routes[plan->persistent->relayed[i]->id];
        nn_text_printf(text, " RELAY(mail + %" PRId64 ", board + %" PRId64 ", %" PRId64 ")",
                       route->mail, route->board,
                       nn_value_words(&plan->persistent->relayed[i]->base));
    }
    nn_text_printf(text, "%s    SYNC();\n%s", END_OF_WAIT, END_OF_BRANCH);
}

static void write_wait(nn_text *text, const nn_plan *plan, const nn_region *region, bool first) {
    bool polls_host = false;
    for (size_t i = 0; i < region->operand_count; i++)
        polls_host |= !region->operands[i].written &&
                      !plan->persistent->routes[region->operands[i].value->id].board;
    begin_loop(text, first, polls_host);
    for (const nn_operand *operand = region->operands;
         operand < region->operands + region->operand_count; operand++) {
        const nn_route *route = &plan->persistent->routes[operand->value->id];
        if (!operand->written)
            nn_text_printf(text, " RECEIVE(%s, %s + %" PRId64 ", %" PRId64 ", %" PRId64 ")",
                           type_of(operand), route->board ? "board" : "mail",
                           route->board ? route->board : route->mail, operand->value->base.count,
                           operand->offset);
    }
    nn_text_append(text, END_OF_WAIT);
}

static void write_branches(nn_writer *writer, const nn_plan *plan) {
    nn_text *text = &writer->text;
    int64_t group = plan->persistent->relayed_count > 0, verdict = plan->persistent->verdicts;
    if (plan->persistent->relayed_count)
        write_relay(text, plan);
    for (const nn_region *region = plan->regions; region < plan->regions + plan->region_count;
         region++) {
        begin_branch(text, group, region->parts);
        nn_write_holding(writer, region->first, region->count);
        write_wait(text, plan, region, group == 0);
        nn_write_calls(writer, region->first, region->count);
        nn_text_append(text, "    SYNC();\n");
        if (nn_region_faults(region)) {
            nn_text_printf(text,
                           "    if (ITEM == 0) mail[%" PRId64
                           " + tile_part] = WORD(atomic_xchg(fault, 0), tag);\n",
                           verdict);
            verdict += region->parts;
        }
        nn_text_append(text, END_OF_BRANCH);
        group += region->parts;
    }
}

static void write_entry(nn_writer *writer, const nn_plan *plan) {
    nn_text *text = &writer->text;
    nn_use_argument(writer, (nn_argument){NN_ARG_MAIL});
    nn_use_argument(writer, (nn_argument){NN_ARG_BOARD});
    nn_use_argument(writer, (nn_argument){NN_ARG_LAUNCH});
    nn_write_entry_head(writer);
    nn_text_append(text, "    VARIABLES;\n");
    nn_write_chip(writer);
    nn_text_append(text, "    arrive(board, leaving, fault);\n");
    write_branches(writer, plan);
    nn_text_append(text, "    if (ITEM == 0) depart(mail, board, launch, *leaving);\n}\n");
}

static void write_protocol(nn_text *text, const nn_plan *plan) {
    nn_text_printf(text,
                   "#define GROUPS %" PRId64 "\n"
                   "#define MAIL_GONE %d\n#define MAIL_FOUND %d\n#define MAIL_LEAVE %d\n",
                   plan->persistent->groups, NN_MAIL_GONE, NN_MAIL_FOUND, NN_MAIL_LEAVE);
    nn_text_printf(
        text, "#define ECHO_NAME " NN_ECHO_NAME "\n#define ECHO_WORDS %d\n#define ECHO_ROUNDS %d\n",
        NN_ECHO_WORDS, NN_ECHO_ROUNDS);
    nn_text_printf(text, "%s\n", persistent_cl);
}

nninfer_status nn_join_regions(nn_arena *arena, const nn_plan *plan, nn_region *whole) {
    const nn_region *last = &plan->regions[plan->region_count - 1];
    *whole = (nn_region){.steps = plan->regions->steps,
                         .count = last->first + last->count,
                         .choices = NN_NEW(arena, nn_choice, last->first + last->count),
                         .tile_rows = 1,
                         .items = plan->persistent->items};
    if (!whole->choices)
        return NNINFER_ERROR_MEMORY;
    for (const nn_region *region = plan->regions; region <= last; region++) {
        whole->local_bytes = nninfer_max(whole->local_bytes, region->local_bytes);
        for (size_t i = 0; i < region->count; i++)
            whole->choices[region->first + i] = region->choices[i];
    }
    return NNINFER_OK;
}

void nn_write_persistent(nn_writer *writer, const nn_plan *plan, nn_region *whole) {
    write_protocol(&writer->text, plan);
    write_stages(writer, plan, whole);
    write_entry(writer, plan);
}
