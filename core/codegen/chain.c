#include "core/codegen/chain.h"

#include "core/codegen/libraries.h"

#include "core/codegen/chain.cl.h"

static void write_call(nn_text *text, const nn_signature *signature, size_t function) {
    nn_text_printf(text, "    case %zu:\n        region_of%zu(chip, group", function, function);
    for (size_t i = 0; i < signature->count; i++) {
        nn_argument_kind kind = signature->arguments[i].kind;
        const char *before = "(global void *)buffers[", *after = "]";
        if (kind == NN_ARG_FIRST_STEP)
            before = after = "";
        else if (kind == NN_ARG_PLACE)
            before = "vload2(0, words + ", after = ")";
        else if (kind == NN_ARG_SLICE)
            before = "as_uint2(words[", after = "])";
        else if (kind == NN_ARG_SIZE)
            before = "as_int2(words[", after = "]).x";
        else if (nn_argument_words(kind))
            before = "words[";
        nn_text_printf(text, ", %sentry[%zu]%s", before, NN_ENTRY_ARGUMENTS + i, after);
    }
    nn_text_append(text, ");\n        break;\n");
}

static void write_protocol(nn_text *text, size_t buffers, size_t words) {
    nn_text_printf(text,
                   "#define KERNEL_NAME " NN_KERNEL_NAME "\n"
                   "#define COUNTER_WORDS %d\n#define ENTRY_TILE_ROWS %d\n#define ENTRY_PARTS %d\n"
                   "#define ENTRY_MOST %d\ntypedef struct { ulong of[%zu]; } chain_words;\n",
                   NN_COUNTER_WORDS, NN_ENTRY_TILE_ROWS, NN_ENTRY_PARTS, NN_ENTRY_MOST, words);
    for (int typed = 0; typed <= 1; typed++) {
        nn_text_printf(text, "#define BUFFER_%s", typed ? "PARAMETERS" : "ARGUMENTS");
        for (size_t i = 0; i < buffers; i++)
            nn_text_printf(text, "%s %sbuffer%zu", i ? "," : "", typed ? "global uchar *" : "", i);
        nn_text_append(text, "\n");
    }
}

void nn_chain_write(nn_text *text, const nn_plan *plan, const nn_function *functions, size_t count,
                    size_t buffers, size_t words) {
    nn_write_libraries(text, &plan->request.limits.target, (nn_kernel_options){0}, plan->regions,
                       plan->region_count);
    nn_text_append(text, "typedef local uchar *chain_memory;\n");
    for (size_t i = 0; i < count; i++)
        nn_text_printf(text,
                       "\n#define NAMED(name) name##_of%zu\n%s#undef NAMED\n#undef local\n"
                       "#undef PARTS\n#undef TILE_ROWS\n#undef PARAMETERS\n#undef ARGUMENTS\n",
                       i, functions[i].source);
    nn_text_printf(
        text,
        "\n#line 1 \"chain\"\nINLINE void run(global const uint *entry, "
        "global uchar *const *buffers, const ulong *words, chain_memory chip, uint group) "
        "{\n    switch (entry[%d]) {\n",
        NN_ENTRY_FUNCTION);
    for (size_t i = 0; i < count; i++)
        write_call(text, functions[i].signature, i);
    nn_text_append(text, "    }\n}\n");
    write_protocol(text, buffers, words);
    nn_text_append(text, chain_cl);
}
