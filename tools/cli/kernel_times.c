/* What `bench --kernels` reports: each kernel's share of the time, and of its roofline. */
#include "tools/cli/commands.h"

static double number(const json_t *region, const char *key) {
    return json_number_value(json_object_get(region, key));
}

static double repeated_us(const json_t *region) {
    double repeats = number(region, "estimated_repeats");
    return number(region, "measured_us") * (repeats > 0 ? repeats : 1);
}

static json_t *describe(const json_t *region, double total_us) {
    json_t *stages = json_object_get(region, "stages"), *first = json_array_get(stages, 0);
    double us = number(region, "measured_us");
    return json_pack(
        "{s:O, s:O, s:I, s:f, s:f, s:f, s:O}", "layer", json_object_get(first, "layer"), "stage",
        json_object_get(first, "stage"), "stages", (json_int_t)json_array_size(stages), "us", us,
        "share", total_us > 0 ? repeated_us(region) / total_us : 0, "of_roofline",
        us > 0 ? number(region, "roofline_us") / us : 0, "bound", json_object_get(region, "bound"));
}

json_t *kernel_times(const json_t *plan) {
    json_t *regions = json_object_get(plan, "regions"), *kernels = json_array();
    double total_us = 0;
    for (size_t i = 0; i < json_array_size(regions); i++)
        total_us += repeated_us(json_array_get(regions, i));
    for (size_t i = 0; i < json_array_size(regions); i++)
        if (json_array_append_new(kernels, describe(json_array_get(regions, i), total_us))) {
            json_decref(kernels);
            return NULL;
        }
    return kernels;
}

void print_kernel_times(const json_t *kernels) {
    say("\n        us   time  roofline  bound       first stage\n");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        say("%10.1f %5.1f%% %8.0f%%  %-10s  %s: %s", number(kernel, "us"),
            100 * number(kernel, "share"), 100 * number(kernel, "of_roofline"),
            json_string_value(json_object_get(kernel, "bound")),
            json_string_value(json_object_get(kernel, "layer")),
            json_string_value(json_object_get(kernel, "stage")));
        say("%s\n", number(kernel, "stages") > 1 ? ", and more" : "");
    }
}
