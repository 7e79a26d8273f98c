/* Tensor cores: OpenCL has no word for them, so a probe decides whether they can be used. */
#include "core/base/half.h"
#include "core/base/text.h"
#include "core/device/device.h"

#include "core/device/matrix_test.cl.h"
#include "core/device/nvidia_matrix.cl.h"

enum { LANES = 32, LINES = 16, STEP_WORDS = 8 };

typedef struct {
    uint32_t weights[LANES][4], lines[LINES][STEP_WORDS];
} probe_operands;

const char *nn_nvidia_matrix_unit(void) { return nvidia_matrix_cl; }

/* Small whole numbers, whose products are exact, with no symmetry to hide a wrong layout. */
static float weight_at(int unit, int input) { return (float)((unit * 7 + input * input) % 17 - 8); }
static float line_at(int line, int input) { return (float)((line * line + input * 5) % 19 - 9); }

static uint32_t word_of(float (*at)(int, int), int index, int word, bool half) {
    if (!half)
        return (nn_float_bits){.real = at(index, word)}.bits;
    return nn_half_from_float(at(index, 2 * word)) |
           (uint32_t)nn_half_from_float(at(index, 2 * word + 1)) << 16;
}

static void fill_operands(const void *half, void *memory) {
    probe_operands *operands = memory;
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 4; i++)
            operands->weights[lane][i] =
                word_of(weight_at, lane / 4 + i % 2 * 8, lane % 4 + i / 2 * 4, *(const bool *)half);
    for (int line = 0; line < LINES; line++)
        for (int word = 0; word < STEP_WORDS; word++)
            operands->lines[line][word] = word_of(line_at, line, word, *(const bool *)half);
}

static bool sums_are_right(float sums[LANES][8], bool half) {
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 8; i++) {
            int unit = lane / 4 + i / 2 % 2 * 8, line = i / 4 * 8 + lane % 4 * 2 + i % 2;
            float sum = 1;
            for (int input = 0; input < STEP_WORDS << half; input++)
                sum += weight_at(unit, input) * line_at(line, input);
            if (sums[lane][i] != sum)
                return false;
        }
    return true;
}

static bool multiplies(const nn_context *context, cl_kernel kernel, bool half) {
    float sums[LANES][8] = {{0}};
    cl_mem operands = NULL, results = NULL;
    bool ran = !nn_buffer_create_filled(context, sizeof(probe_operands), fill_operands, &half,
                                        &operands) &&
               !nn_buffer_create(context, sizeof sums, &results) &&
               !nn_launcher_set(kernel, 0, sizeof(cl_mem), &operands) &&
               !nn_launcher_set(kernel, 1, sizeof(cl_mem), &results) &&
               !nn_launch(context->queue, kernel, 1, LANES, NULL) &&
               !nn_buffer_read(context->queue, results, 0, sizeof sums, sums) &&
               !nn_queue_finish(context->queue);
    nn_buffer_release(&operands);
    nn_buffer_release(&results);
    return ran && sums_are_right(sums, half);
}

bool nn_matrix_unit_works(const nn_context *context, const char *unit, bool half) {
    nn_text source = {0};
    nn_text_printf(&source,
                   "#define HALF_PRECISION %d\n#define INLINE static inline\n"
                   "#define ITEM ((int)get_local_id(0))\n%s\n%s",
                   half, unit, matrix_test_cl);
    cl_program program = NULL;
    cl_kernel kernel = NULL;
    if (!source.failed)
        nn_program_load(context, source.data, &program);
    bool works = !source.failed && (program || !nn_program_build(context, source.data, &program)) &&
                 !nn_launcher_create(program, "multiply", &kernel) &&
                 multiplies(context, kernel, half);
    nn_launcher_release(kernel);
    nn_program_release(program);
    nn_text_free(&source);
    return works;
}
