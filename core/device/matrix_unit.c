/* Tensor cores: OpenCL has no word for them, so probes decide whether they can be used. */
#include "core/base/half.h"
#include "core/base/text.h"
#include "core/device/device.h"

#include "core/device/hopper_matrix.cl.h"
#include "core/device/matrix_test.cl.h"
#include "core/device/nvidia_matrix.cl.h"
#include "core/device/warpgroup_test.cl.h"

#include <stdatomic.h>

const nn_matrix_sources nn_nvidia_matrix_sources = {nvidia_matrix_cl, hopper_matrix_cl};

/* Both probes multiply a left operand, which the items hold, by a right one in local memory. */
enum { MAX_ITEMS = 128, MAX_SUMS = 40, RIGHT_VECTORS = 256, WORDS = 8 };

typedef struct {
    const char *source;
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

static bool sums_are_right(const probe *test, const float *sums) {
    for (int item = 0; item < test->items; item++)
        for (int i = 0; i < test->sums; i++) {
            int left = left_row(item, i / 2 % 2), right = i / 4 * 8 + item % 4 * 2 + i % 2;
            float sum = 1;
            for (int input = 0; input < WORDS << test->half; input++)
                sum += left_at(left, input) * right_at(right, input);
            if (*sums++ != sum)
                return false;
        }
    return true;
}

static bool multiplies(const nn_context *context, cl_kernel kernel, const probe *test) {
    float sums[MAX_ITEMS * MAX_SUMS] = {0};
    size_t bytes = (size_t)(test->items + RIGHT_VECTORS) * sizeof(cl_uint4);
    cl_mem operands = NULL, results = NULL;
    bool ran = !nn_buffer_create_filled(context, bytes, fill_operands, test, &operands) &&
               !nn_buffer_create(context, sizeof sums, &results) &&
               !nn_launcher_set(kernel, 0, sizeof(cl_mem), &operands) &&
               !nn_launcher_set(kernel, 1, sizeof(cl_mem), &results) &&
               !nn_launch(context->queue, kernel, 1, (size_t)test->items, NULL) &&
               !nn_buffer_read(context->queue, results, 0, sizeof sums, sums) &&
               !nn_queue_finish(context->queue);
    nn_buffer_release(&operands);
    nn_buffer_release(&results);
    return ran && sums_are_right(test, sums);
}

static bool passes(const nn_context *context, nn_matrix_sources units, const probe *test) {
    nn_text source = {0};
    nn_text_printf(&source,
                   "#define HALF_PRECISION %d\n#define CHIP_BYTES %d\n"
                   "#define INLINE static inline __attribute__((always_inline))\n"
                   "#define ITEM ((int)get_local_id(0))\n%s\n%s\n%s",
                   test->half, NN_LARGE_CHIP_BYTES, units.warp, units.warpgroup, test->source);
    cl_kernel kernel = NULL;
    bool works = !source.failed && !nn_launcher_build(context, source.data, "multiply", &kernel) &&
                 multiplies(context, kernel, test);
    nn_launcher_release(kernel);
    nn_text_free(&source);
    return works;
}

enum { UNPROBED, NEITHER, WARP_ONLY, BOTH };

static int run_probes(const nn_context *context, nn_matrix_sources units, bool half) {
    if (!passes(context, (nn_matrix_sources){units.warp, ""},
                &(probe){matrix_test_cl, 32, 8, 1, half}))
        return NEITHER;
    return units.warpgroup &&
                   passes(context, units, &(probe){warpgroup_test_cl, MAX_ITEMS, MAX_SUMS, 8, half})
               ? BOTH
               : WARP_ONLY;
}

nn_matrix_sources nn_probe_matrix_units(nn_context *context, nn_matrix_sources units, bool half) {
    static atomic_int remembered[NN_MAX_DEVICES][2]; /* for NVIDIA's sources */
    atomic_int fresh = UNPROBED;
    atomic_int *found =
        units.warp == nvidia_matrix_cl ? &remembered[context->device->info.index][half] : &fresh;
    if (*found == UNPROBED)
        *found = run_probes(context, units, half);
    context->large_chip = *found == BOTH;
    return (nn_matrix_sources){*found >= WARP_ONLY ? units.warp : NULL,
                               *found == BOTH ? units.warpgroup : NULL};
}
