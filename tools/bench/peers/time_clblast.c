/* Times an MLP made of CLBlast's products, each followed by one kernel for bias and activation.
 * Arguments: DEVICE PARAMETERS relu|elu WIDTH... The file holds each layer's weight, then bias. */
#include "tools/bench/plain_cl.h"

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LAYERS = 16 };

static const char finish_source[] =
    "float none(float x) { return x; }\n"
    "float relu(float x) { return x < 0 ? 0 : x; }\n"
    "float elu(float x) { return x < 0 ? expm1(x) : x; }\n"
    "#define FINISH(f) kernel void finish_##f(global float *y, global float *bias, uint n) { \\\n"
    "    uint i = get_global_id(0); \\\n"
    "    y[i] = f(y[i] + bias[i % n]); }\n"
    "FINISH(none) FINISH(relu) FINISH(elu)\n";

typedef struct {
    size_t inputs, units;
    cl_mem x, weight, y, scratch;
    cl_kernel finish;
} layer;

typedef struct {
    plain_cl cl;
    size_t rows, count, input_bytes, output_bytes;
    layer layers[MAX_LAYERS];
    void *input, *output;
} side;

static void multiply(side *s, const layer *l) {
    if (s->rows == 1)
        CL_CHECK(CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, l->units, l->inputs, 1,
                              l->weight, 0, l->inputs, l->x, 0, 1, 0, l->y, 0, 1, &s->cl.queue,
                              NULL));
    else
        CL_CHECK(CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                            CLBlastTransposeYes, s->rows, l->units, l->inputs, 1,
                                            l->x, 0, l->inputs, l->weight, 0, l->inputs, 0, l->y, 0,
                                            l->units, &s->cl.queue, NULL, l->scratch));
}

static void enqueue(void *state) {
    side *s = state;
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        multiply(s, l);
        size_t global = l->units * s->rows;
        CL_CHECK(
            clEnqueueNDRangeKernel(s->cl.queue, l->finish, 1, NULL, &global, NULL, 0, NULL, NULL));
    }
}

static void finish(void *state) { CL_CHECK(clFinish(((side *)state)->cl.queue)); }

static void read_output(side *s) {
    CL_CHECK(clEnqueueReadBuffer(s->cl.queue, s->layers[s->count - 1].y, CL_TRUE, 0,
                                 s->output_bytes, s->output, 0, NULL, NULL));
}

static void run_from_host(void *state) {
    side *s = state;
    CL_CHECK(clEnqueueWriteBuffer(s->cl.queue, s->layers[0].x, CL_FALSE, 0, s->input_bytes,
                                  s->input, 0, NULL, NULL));
    enqueue(s);
    read_output(s);
}

/* Made once, or CLBlast would allocate in every call. */
static cl_mem make_scratch(side *s, const layer *l) {
    size_t bytes = 0;
    CL_CHECK(CLBlastSGemmTempBufferSize(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, s->rows, l->units,
        l->inputs, 0, l->inputs, 0, l->inputs, 0, l->units, &s->cl.queue, &bytes));
    return plain_cl_buffer(&s->cl, NULL, bytes + sizeof(float));
}

static void make_layers(side *s, const float *parameters, const char *activation) {
    cl_program program = plain_cl_compile(&s->cl, finish_source, "");
    cl_mem x = plain_cl_buffer(&s->cl, s->input, s->input_bytes);
    char hidden[32];
    snprintf(hidden, sizeof hidden, "finish_%s", activation);
    for (size_t i = 0; i < s->count; i++) {
        layer *l = &s->layers[i];
        l->x = x;
        l->weight = plain_cl_buffer(&s->cl, parameters, l->units * l->inputs * sizeof(float));
        parameters += l->units * l->inputs;
        cl_mem bias = plain_cl_buffer(&s->cl, parameters, l->units * sizeof(float));
        parameters += l->units;
        x = l->y = plain_cl_buffer(&s->cl, NULL, s->rows * l->units * sizeof(float));
        l->scratch = make_scratch(s, l);
        l->finish = plain_cl_kernel(program, i + 1 < s->count ? hidden : "finish_none",
                                    (cl_mem[]){l->y, bias}, 2);
        CL_CHECK(clSetKernelArg(l->finish, 2, sizeof(cl_uint), &(cl_uint){(cl_uint)l->units}));
    }
}

int main(int argc, char **argv) {
    bench_job job = bench_parse_job(argc, argv, 5);
    static side s;
    s.cl = plain_cl_open(bench_parse_size(job.arguments[0]));
    s.rows = job.rows;
    s.count = job.argument_count - 4;
    if (s.count > MAX_LAYERS)
        bench_die("more than %d layers", MAX_LAYERS);
    for (size_t i = 0; i < s.count; i++) {
        s.layers[i].inputs = bench_parse_size(job.arguments[3 + i]);
        s.layers[i].units = bench_parse_size(job.arguments[4 + i]);
    }
    s.input_bytes = s.rows * s.layers[0].inputs * sizeof(float);
    s.output_bytes = s.rows * s.layers[s.count - 1].units * sizeof(float);
    s.input = bench_read_input(&job, 0, s.input_bytes);
    s.output = bench_allocate(s.output_bytes);
    size_t bytes;
    float *parameters = bench_read(job.arguments[1], &bytes);
    make_layers(&s, parameters, job.arguments[2]);
    free(parameters);
    bench_serve(&job, job.on_device ? enqueue : run_from_host, finish, &s);
    read_output(&s);
    bench_write_output(&job, 0, s.output, s.output_bytes);
    return 0;
}
