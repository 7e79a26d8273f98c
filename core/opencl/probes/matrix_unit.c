/* Tensor cores: OpenCL has no word for them, so probes decide whether they can be used. */
#include "core/opencl/probes/matrix_unit.h"

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/base/text.h"
#include "core/opencl/buffer.h"
#include "core/opencl/nvidia/hopper.h"
#include "core/opencl/platform.h"
#include "core/opencl/program.h"
#include "core/opencl/queue.h"
#include "core/os/process.h"
#include "core/os/signals.h"

#include "core/opencl/nvidia/hopper_matrix.cl.h"
#include "core/opencl/nvidia/nvidia_matrix.cl.h"
#include "core/opencl/probes/matrix_test.cl.h"
#include "core/opencl/probes/warpgroup_test.cl.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

nninfer_status nn_expected_matrix_units(const nn_device *device, nn_matrix_sources *units) {
    const char *setting = nn_env("NNINFER_EDIT_PTX");
    bool edits = !setting || !*setting || !strcmp(setting, "1");
    if (!edits && strcmp(setting, "0") != 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "NNINFER_EDIT_PTX must be 0 or 1");
    *units = (nn_matrix_sources){device->ptx_capability >= 80 ? nvidia_matrix_cl : NULL,
                                 device->ptx_capability == 90 && edits ? hopper_matrix_cl : NULL};
    return NNINFER_OK;
}

/* Both probes multiply a left operand, which the items hold, by a right one in local memory. */
enum { MAX_ITEMS = 128, MAX_SUMS = 40, RIGHT_VECTORS = 256, WORDS = 8 };

typedef struct {
    const char *name, *source;
    int items, sums; /* for each item */
    int run;         /* rows of the right operand that have their first halves side by side */
    bool half;
} probe;

/* Small whole numbers, whose products are exact, with no symmetry to hide a wrong layout. */
static float left_at(int row, int input) { return (float)((row * 7 + input * input) % 67 - 33); }
static float right_at(int row, int input) { return (float)((row * row + input * 5) % 83 - 41); }

static uint32_t word_of(float (*at)(int, int), int row, int word, bool half) {
    if (!half)
        return (nn_float_bits){.real = at(row, word)}.bits;
    return nn_half_from_float(at(row, 2 * word)) |
           (uint32_t)nn_half_from_float(at(row, 2 * word + 1)) << 16;
}

static int left_row(int item, int upper) { return item / 32 * 16 + item % 32 / 4 + 8 * upper; }

static void fill_operands(const void *user, void *memory) {
    const probe *test = user;
    uint32_t *words = memory;
    for (int item = 0; item < test->items; item++)
        for (int i = 0; i < 4; i++)
            *words++ = word_of(left_at, left_row(item, i % 2), item % 4 + i / 2 * 4, test->half);
    for (int vector = 0; vector < RIGHT_VECTORS; vector++)
        for (int i = 0; i < 4; i++)
            *words++ = word_of(right_at, vector / (2 * test->run) * test->run + vector % test->run,
                               vector / test->run % 2 * 4 + i, test->half);
}

static nninfer_status check_sums(const probe *test, const float *sums) {
    for (int item = 0; item < test->items; item++)
        for (int i = 0; i < test->sums; i++) {
            int left = left_row(item, i / 2 % 2), right = i / 4 * 8 + item % 4 * 2 + i % 2;
            float sum = 1;
            for (int input = 0; input < WORDS << test->half; input++)
                sum += left_at(left, input) * right_at(right, input);
            if (*sums++ != sum)
                return NN_FAIL(NNINFER_ERROR_DEVICE, "a product is %g, not %g", sums[-1], sum);
        }
    return NNINFER_OK;
}

static nninfer_status enqueue(const nn_context *context, nn_queue *queue, cl_kernel kernel,
                              const probe *test, cl_mem *buffers, float *sums) {
    size_t operand_bytes = (size_t)(test->items + RIGHT_VECTORS) * sizeof(cl_uint4);
    size_t sum_bytes = (size_t)test->items * (size_t)test->sums * sizeof(float);
    NN_TRY(nn_buffer_create_filled(context, operand_bytes, fill_operands, test, &buffers[0]));
    NN_TRY(nn_buffer_create(context, sum_bytes, &buffers[1]));
    for (size_t i = 0; i < 2; i++)
        NN_TRY(nn_cl_kernel_set(kernel, i, sizeof(cl_mem), &buffers[i]));
    NN_TRY(nn_launch(queue, kernel, 1, (size_t)test->items));
    return nn_buffer_read(queue, buffers[1], 0, sum_bytes, sums);
}

static nninfer_status multiply(const nn_context *context, cl_kernel kernel, const probe *test) {
    float sums[MAX_ITEMS * MAX_SUMS] = {0};
    cl_mem buffers[2] = {0};
    nn_queue queue = {context->queue};
    nn_signals signals;
    nn_signals_guard(&signals);
    nninfer_status status =
        nn_queue_end(&queue, enqueue(context, &queue, kernel, test, buffers, sums));
    nn_signals_restore(&signals);
    nn_buffer_release(&buffers[0]);
    nn_buffer_release(&buffers[1]);
    return status ? status : check_sums(test, sums);
}

static nninfer_status run_probe(const nn_context *context, nn_matrix_sources units,
                                const probe *test) {
    nn_text source = {0};
    nn_text_printf(&source,
                   "#define HALF_PRECISION %d\n#define CHIP_BYTES %d\n"
                   "#define INLINE static inline __attribute__((always_inline))\n"
                   "#define ITEM ((int)get_local_id(0))\n%s\n%s\n%s",
                   test->half, NN_LARGE_CHIP_BYTES, units.warp, units.warpgroup, test->source);
    cl_kernel kernel = NULL;
    nninfer_status status = nn_text_status(&source);
    if (status == NNINFER_OK)
        status = nn_cl_kernel_build(context, source.data, "multiply", &kernel);
    if (status == NNINFER_OK)
        status = multiply(context, kernel, test);
    nn_cl_kernel_release(kernel);
    nn_text_free(&source);
    if (status != NNINFER_OK)
        nn_error_context("the %s matrix unit of %s failed its probe in %s", test->name,
                         context->device->info.name, test->half ? "f16" : "tf32");
    return status;
}

/* Only a pass is remembered, and only of NVIDIA's own sources. */
static nninfer_status probe_once(const nn_context *context, nn_matrix_sources units,
                                 const probe *test) {
    static atomic_bool passed[NN_MAX_DEVICES][2][2];
    atomic_bool *known = &passed[context->device->info.index][test->half][*units.warpgroup != 0];
    bool own = units.warp && !strcmp(units.warp, nvidia_matrix_cl);
    if (own && *known)
        return NNINFER_OK;
    NN_TRY(run_probe(context, units, test));
    if (own)
        *known = true;
    return NNINFER_OK;
}

nninfer_status nn_probe_matrix_units(nn_context *context, bool half, nn_matrix_sources *units) {
    const nn_matrix_sources wanted = *units;
    *units = (nn_matrix_sources){0};
    if (wanted.warp)
        NN_TRY(probe_once(context, (nn_matrix_sources){wanted.warp, ""},
                          &(probe){"warp", matrix_test_cl, 32, 8, 1, half}));
    units->warp = wanted.warp;
    if (!wanted.warpgroup)
        return NNINFER_OK;
    context->editor = &nn_hopper_editor;
    nninfer_status status = probe_once(
        context, wanted, &(probe){"warpgroup", warpgroup_test_cl, MAX_ITEMS, MAX_SUMS, 8, half});
    context->large_chip = status == NNINFER_OK;
    context->editor = context->large_chip ? context->editor : NULL;
    units->warpgroup = context->large_chip ? wanted.warpgroup : NULL;
    return status;
}
