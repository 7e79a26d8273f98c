/* The manual page, in roff. */
#include "nninfer/nninfer.h"
#include "tools/package/describe.h"

static const char DESCRIPTION[] =
    ".SH DESCRIPTION\n"
    ".B nninfer\n"
    "loads a neural network, generates OpenCL kernels for its exact sizes, and runs it on each\n"
    "row of its input.\n"
    "The first run of a model builds its kernels; later runs find them in a cache.\n";

static const char ENDING[] = ".SH EXAMPLES\n"
                             "Print the best class for each row:\n"
                             ".IP\n"
                             "nninfer mlp.yaml input.bin \\-\\-top 1\n"
                             ".PP\n"
                             "Run an ONNX model from one NumPy file to another:\n"
                             ".IP\n"
                             "nninfer policy.onnx obs.npy \\-o action.npy\n"
                             ".SH FILES\n"
                             "Under the prefix of the installation:\n"
                             ".TP\n"
                             ".I share/doc/nninfer\n"
                             "The whole manual, with the formats of models, inputs and outputs.\n"
                             ".TP\n"
                             ".I share/nninfer/models\n"
                             "Models and inputs to try.\n";

/* \& keeps a leading dot from being read as a request. */
static void put_roff(const char *text) {
    fputs("\\&", stdout);
    put_escaped(text, "-\\");
}

static void put_entry(const char *term, const char *meaning) {
    printf(".TP\n.B %s\n", term);
    put_roff(meaning);
    puts(".");
}

static void put_definitions(const char *title, const definition *list) {
    printf(".SH %s\n", title);
    for (; list->term; list++)
        put_entry(list->term, list->meaning);
}

static void put_synopsis(void) {
    puts(".SH SYNOPSIS");
    for (command_kind i = 0; i < COMMAND_HELP; i++) {
        printf(".B nninfer %s\n", i == COMMAND_RUN ? "[run]" : command_table[i].name);
        put_roff(command_table[i].operands);
        puts(*command_table[i].operands ? " [OPTION...]\n.br" : "[OPTION...]\n.br");
    }
}

static void put_option(flag which) {
    const flag_syntax *option = &flag_table[which];
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    put_roff(option->name);
    printf("\\fR \\fI%s\\fR\n", option->value ? option->value : "");
    put_roff(option->help);
    const char *joint = ".\n.br\nApplies to: ";
    for (command_kind i = 0; i < COMMAND_HELP; i++)
        if (flag_applies(which, i)) {
            printf("%s%s", joint, command_table[i].name);
            joint = ", ";
        }
    puts(".");
}

void print_manual(void) {
    printf(".TH NNINFER 1 \"\" \"nninfer %s\" \"User Commands\"\n.nh\n.ad l\n", NNINFER_VERSION);
    printf(".SH NAME\nnninfer \\- %s\n", program_summary);
    put_synopsis();
    fputs(DESCRIPTION, stdout);
    puts(".SH COMMANDS");
    for (command_kind i = 0; i < COMMAND_HELP; i++)
        put_entry(command_table[i].name, command_table[i].help);
    put_definitions("OPERANDS", operand_table);
    puts(".SH OPTIONS");
    for (flag which = 0; which < FLAG_COUNT; which++)
        put_option(which);
    put_definitions("ENVIRONMENT", environment_table);
    put_definitions("EXIT STATUS", exit_status_table);
    fputs(ENDING, stdout);
}
