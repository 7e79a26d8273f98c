/* nninfer layers: the registry's own tables, as text or JSON. */
#include "tools/cli/commands.h"

#include <math.h>
#include <string.h>

static const char *const kinds[] = {"float", "int", "bool", "choice", "ints"};

static const char *or_empty(const char *text) { return text ? text : ""; }

static const char *form_of(const nninfer_layer_type *type) {
    return type->view ? "view" : type->stages ? "stage" : type->compose ? "composition" : "map";
}

static bool has_range(const nninfer_attribute *attribute) {
    return attribute->min != 0 || attribute->max != 0;
}

/* ---- JSON ---- */

/* JSON has no infinities. */
static json_t *number_json(const nninfer_attribute *attribute, double number) {
    if (!isfinite(number))
        return json_null();
    return attribute->kind != NNINFER_ATTRIBUTE_FLOAT && fabs(number) <= 0x1p53
               ? json_integer((json_int_t)number)
               : json_real(number);
}

static json_t *default_json(const nninfer_attribute *attribute) {
    if (attribute->required)
        return json_null();
    switch (attribute->kind) {
    case NNINFER_ATTRIBUTE_BOOL:
        return json_boolean(attribute->preset != 0);
    case NNINFER_ATTRIBUTE_CHOICE:
        return nn_json_text(attribute->choices[(size_t)attribute->preset]);
    case NNINFER_ATTRIBUTE_INTS:
        return json_array();
    default:
        return number_json(attribute, attribute->preset);
    }
}

static json_t *attribute_json(const nninfer_attribute *attribute) {
    json_t *choices = json_array();
    for (const char *const *choice = attribute->choices; choice && *choice; choice++)
        nn_json_append(&choices, nn_json_text(*choice));
    bool limited = has_range(attribute);
    return json_pack("{s:s, s:s, s:s, s:b, s:o, s:o, s:o, s:o}", "name", attribute->name, "kind",
                     kinds[attribute->kind], "help", or_empty(attribute->help), "required",
                     attribute->required, "default", default_json(attribute), "min",
                     number_json(attribute, limited ? attribute->min : NAN), "max",
                     number_json(attribute, limited ? attribute->max : NAN), "choices", choices);
}

static json_t *type_json(const nninfer_layer_type *type) {
    json_t *operands = json_array(), *results = json_array(), *attributes = json_array();
    for (const nninfer_result *each = nninfer_results_of(type); each->name; each++)
        nn_json_append(&results,
                       json_pack("{s:s, s:s}", "name", each->name, "help", or_empty(each->help)));
    for (const nninfer_operand *each = nninfer_operands_of(type); each->name; each++)
        nn_json_append(&operands, json_pack("{s:s, s:s, s:b, s:b, s:b}", "name", each->name, "help",
                                            or_empty(each->help), "weight",
                                            each->flags & NNINFER_OPERAND_WEIGHT, "optional",
                                            each->flags & NNINFER_OPERAND_OPTIONAL, "repeated",
                                            each->flags & NNINFER_OPERAND_REPEATED));
    for (const nninfer_attribute *each = nninfer_attributes_of(type); each->name; each++)
        nn_json_append(&attributes, attribute_json(each));
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o}", "name", type->name, "help",
                     or_empty(type->help), "form", form_of(type), "operands", operands, "results",
                     results, "attributes", attributes);
}

/* ---- Text ---- */

static void print_attribute(const nninfer_attribute *attribute) {
    say("  %-14s %s (%s", attribute->name, or_empty(attribute->help), kinds[attribute->kind]);
    for (size_t i = 0; attribute->choices && attribute->choices[i]; i++)
        say("%s%s", i ? ", " : " of ", attribute->choices[i]);
    if (has_range(attribute))
        say(" from %.10g to %.10g", attribute->min, attribute->max);
    if (attribute->required)
        say("; required)\n");
    else if (attribute->kind == NNINFER_ATTRIBUTE_CHOICE)
        say("; default %s)\n", attribute->choices[(size_t)attribute->preset]);
    else if (attribute->kind == NNINFER_ATTRIBUTE_BOOL)
        say("; default %s)\n", attribute->preset != 0 ? "true" : "false");
    else if (attribute->kind == NNINFER_ATTRIBUTE_INTS)
        say("; default [])\n");
    else if (isnan(attribute->preset))
        say(")\n");
    else
        say("; default %.10g)\n", attribute->preset);
}

static void print_type(const nninfer_layer_type *type) {
    say("%s (a %s): %s\n", type->name, form_of(type), or_empty(type->help));
    say("\nOperands\n");
    for (const nninfer_operand *each = nninfer_operands_of(type); each->name; each++)
        say("  %-14s %s%s%s%s\n", each->name, or_empty(each->help),
            each->flags & NNINFER_OPERAND_WEIGHT ? " (weight)" : "",
            each->flags & NNINFER_OPERAND_OPTIONAL ? " (optional)" : "",
            each->flags & NNINFER_OPERAND_REPEATED ? " (one or more)" : "");
    const nninfer_result *results = nninfer_results_of(type);
    if (results[1].name)
        say("\nResults\n");
    for (size_t i = 0; results[1].name && results[i].name; i++)
        say("  %-14s %s\n", results[i].name, or_empty(results[i].help));
    if (nninfer_attributes_of(type)->name)
        say("\nAttributes\n");
    for (const nninfer_attribute *each = nninfer_attributes_of(type); each->name; each++)
        print_attribute(each);
}

static void print_summary(const nninfer_layer_type *type) {
    const nninfer_attribute *attributes = nninfer_attributes_of(type);
    say("%-18s %s", type->name, or_empty(type->help));
    for (size_t i = 0; attributes[i].name; i++)
        say("%s%s", i ? ", " : " [", attributes[i].name);
    say("%s\n", attributes->name ? "]" : "");
}

static nninfer_status describe_one(const cli_options *options) {
    const nninfer_layer_type *type = NULL;
    for (size_t i = 0; nninfer_layer_type_at(i); i++) /* the last, since a plugin's comes later */
        if (!strcmp(nninfer_layer_type_at(i)->name, options->subject))
            type = nninfer_layer_type_at(i);
    if (!type)
        return BAD_USAGE("unknown layer type '%s'; 'nninfer layers' lists them", options->subject);
    if (options->json)
        return print_json(stdout, type_json(type), JSON_INDENT(2));
    print_type(type);
    return NNINFER_OK;
}

nninfer_status command_layers(cli_job *job) {
    if (job->options->subject)
        return describe_one(job->options);
    if (!job->options->json) {
        for (size_t i = 0; nninfer_layer_type_at(i); i++)
            print_summary(nninfer_layer_type_at(i));
        return NNINFER_OK;
    }
    json_t *list = json_array();
    for (size_t i = 0; nninfer_layer_type_at(i); i++)
        nn_json_append(&list, type_json(nninfer_layer_type_at(i)));
    return print_json(stdout, list, JSON_INDENT(2));
}
