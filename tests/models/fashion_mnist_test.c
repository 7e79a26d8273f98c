/* models/mlp.yaml on Fashion-MNIST's test images, against a float64 forward pass that shares no
 * code with the library. Run it from the repository's root. NNINFER_DEVICE picks the device, and
 * FASHION_MNIST_DIR the folder that holds t10k-images-idx3-ubyte.gz and its labels. */
#include "tests/support/support.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static const size_t IMAGES = 10000, PIXELS = 784, HIDDEN = 128, CLASSES = 10;

static float *images, *expected;
static const unsigned char *labels;

static const unsigned char *read_idx(const char *name, size_t header, size_t size) {
    const char *folder = getenv("FASHION_MNIST_DIR");
    const char *path =
        test_format("%s/%s", folder ? folder : "/usr/share/datasets/fashion-mnist", name);
    gzFile file = gzopen(path, "rb");
    ck_assert_msg(file != NULL, "cannot open %s; tools/dev setup installs it", path);
    unsigned char *data = test_alloc(header + size, 1);
    ck_assert_int_eq(gzread(file, data, (unsigned)(header + size)), (int)(header + size));
    gzclose(file);
    return data + header;
}

static const float *tensor(const char *file, const char *name) {
    uint64_t length = 0;
    memcpy(&length, file, sizeof length);
    json_t *header = json_loadb(file + 8, length, 0, NULL);
    json_int_t begin = 0;
    ck_assert_int_eq(json_unpack(header, "{s:{s:[I]}}", name, "data_offsets", &begin), 0);
    json_decref(header);
    return (const float *)(file + 8 + length + begin);
}

static void dense(const float *weight, const float *bias, const double *x, size_t inputs, double *y,
                  size_t units) {
    for (size_t unit = 0; unit < units; unit++) {
        double sum = bias[unit];
        for (size_t i = 0; i < inputs; i++)
            sum += weight[unit * inputs + i] * x[i];
        y[unit] = sum;
    }
}

static void compute_expected(void) {
    const char *file = test_read("models/mlp.safetensors", NULL);
    const float *w1 = tensor(file, "fc1.weight"), *b1 = tensor(file, "fc1.bias");
    const float *w2 = tensor(file, "fc2.weight"), *b2 = tensor(file, "fc2.bias");
    double *x = test_alloc(PIXELS + HIDDEN + CLASSES, sizeof *x);
    double *hidden = x + PIXELS, *logits = hidden + HIDDEN;
    expected = test_alloc(IMAGES * CLASSES, sizeof *expected);
    for (size_t row = 0; row < IMAGES; row++) {
        for (size_t i = 0; i < PIXELS; i++)
            x[i] = images[row * PIXELS + i];
        dense(w1, b1, x, PIXELS, hidden, HIDDEN);
        for (size_t i = 0; i < HIDDEN; i++)
            hidden[i] = fmax(hidden[i], 0);
        dense(w2, b2, hidden, HIDDEN, logits, CLASSES);
        double sum = 0;
        for (size_t i = 0; i < CLASSES; i++)
            sum += exp(logits[i]);
        for (size_t i = 0; i < CLASSES; i++)
            expected[row * CLASSES + i] = (float)(exp(logits[i]) / sum);
    }
}

static void load_data(void) {
    if (expected)
        return;
    const unsigned char *pixels = read_idx("t10k-images-idx3-ubyte.gz", 16, IMAGES * PIXELS);
    labels = read_idx("t10k-labels-idx1-ubyte.gz", 8, IMAGES);
    images = test_alloc(IMAGES * PIXELS, sizeof *images);
    for (size_t i = 0; i < IMAGES * PIXELS; i++)
        images[i] = (float)(pixels[i] / 255.0);
    compute_expected();
}

static double accuracy(const float *scores) {
    size_t right = 0;
    for (size_t row = 0; row < IMAGES; row++, scores += CLASSES) {
        size_t best = 0;
        for (size_t i = 1; i < CLASSES; i++)
            best = scores[i] > scores[best] ? i : best;
        right += best == labels[row];
    }
    return (double)right / (double)IMAGES;
}

static const char *const strategies[] = {"auto", "fused", "layered"};

static const float *score(nninfer_options options) {
    load_data();
    options.size = sizeof options;
    nninfer_session *session = NULL;
    float *scores = test_alloc(IMAGES * CLASSES, sizeof *scores);
    ASSERT_OK(nninfer_open("models/mlp.yaml", &options, &session));
    ASSERT_OK(nninfer_run(session, images, scores, IMAGES));
    nninfer_close(session);
    return scores;
}

START_TEST(scores_the_test_set) {
    const float *scores = score((nninfer_options){.strategy = (nninfer_strategy)_i});
    double error = test_relative_error(scores, expected, IMAGES * CLASSES);
    printf("%s: accuracy %.2f%%, relative error %.1e\n", strategies[_i], 100 * accuracy(scores),
           error);
    ck_assert_double_ge(accuracy(scores), 0.87);
    ck_assert_double_le(error, 1e-5);
}
END_TEST

START_TEST(fewer_bits_cost_at_most_a_tenth_of_a_point) {
    const float *scores =
        score((nninfer_options){.precision = _i ? NNINFER_PRECISION_F16 : NNINFER_PRECISION_TF32});
    double error = test_relative_error(scores, expected, IMAGES * CLASSES);
    printf("%s: accuracy %.2f%%, relative error %.1e\n", _i ? "f16" : "tf32",
           100 * accuracy(scores), error);
    ck_assert_double_ge(accuracy(scores), accuracy(expected) - 0.001);
    ck_assert_double_le(error, 1e-2);
}
END_TEST

START_TEST(the_sample_input_is_the_first_images) {
    load_data();
    size_t size = 0;
    const char *sample = test_read("models/input.bin", &size);
    ck_assert_uint_eq(size, 8 * PIXELS * sizeof(float));
    ck_assert(memcmp(sample, (const char *)images, size) == 0);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, scores_the_test_set, COUNT_OF(strategies));
    ADD_LOOP_TEST(suite, fewer_bits_cost_at_most_a_tenth_of_a_point, 2);
    ADD_TEST(suite, the_sample_input_is_the_first_images);
}
