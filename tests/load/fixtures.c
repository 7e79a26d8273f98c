#include "tests/load/fixtures.h"

#include "nninfer/layer.h"

#include <math.h>

enum { MAX_PORTS = 8 };

static const char *write_parts(const char *name, const void *prefix, size_t prefix_size,
                               const char *header, const void *data, size_t size) {
    size_t length = strlen(header);
    char *file = test_alloc(prefix_size + length + size + 1, 1);
    memcpy(file, prefix, prefix_size);
    memcpy(file + prefix_size, header, length + 1);
    memcpy(file + prefix_size + length, data, size);
    return test_write(name, file, prefix_size + length + size);
}

const char *write_npy_header(const char *name, int version, const char *header, const void *data,
                             size_t size) {
    unsigned char prefix[12] = "\x93NUMPY";
    prefix[6] = (unsigned char)version;
    prefix[8] = (unsigned char)strlen(header);
    prefix[9] = (unsigned char)(strlen(header) >> 8);
    return write_parts(name, prefix, version == 1 ? 10 : 12, header, data, size);
}

const char *write_npy(const char *name, const char *descr, const char *shape, const void *data,
                      size_t size) {
    const char *header =
        test_format("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape);
    return write_npy_header(name, 1, header, data, size);
}

const char *write_safetensors(const char *name, const char *header, const void *data, size_t size) {
    char *json = test_format("%s", header); /* single quotes keep the tests readable */
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    uint64_t length = strlen(json);
    return write_parts(name, &length, sizeof length, json, data, size);
}

nninfer_status try_load(const char *text, nninfer_model **model) {
    return nninfer_model_load(test_write_text("model.yaml", text), NULL, model);
}

nninfer_model *load_text(const char *text) {
    nninfer_model *model = NULL;
    ASSERT_OK(try_load(text, &model));
    return model;
}

static size_t fill_inputs(const nninfer_model *model, const double *values, size_t count,
                          nninfer_input *tensors) {
    size_t ports = 0, used = 0;
    for (const nninfer_port *port; (port = nninfer_model_input(model, ports)); ports++) {
        size_t bytes = port->elements * nninfer_type_size(port->type);
        void *data = test_alloc(bytes, 1);
        ck_assert_uint_le(used + port->elements, count);
        for (size_t i = 0; i < port->elements; i++)
            nninfer_set_real(port->type, data, (int64_t)i, values[used++]);
        tensors[ports] = (nninfer_input){port->type, data, bytes};
    }
    ck_assert_uint_eq(used, count);
    return ports;
}

void assert_model_gives(nninfer_model *model, const double *inputs, size_t input_count,
                        const double *outputs, size_t output_count) {
    nninfer_input in[MAX_PORTS];
    nninfer_output out[MAX_PORTS];
    size_t in_ports = fill_inputs(model, inputs, input_count, in), out_ports = 0, used = 0;
    for (const nninfer_port *port; (port = nninfer_model_output(model, out_ports)); out_ports++) {
        size_t bytes = port->elements * nninfer_type_size(port->type);
        out[out_ports] = (nninfer_output){port->type, test_alloc(bytes, 1), bytes};
    }
    nninfer_session *session = NULL;
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_OK(nninfer_run_tensors(session, in, in_ports, out, out_ports, 1));
    nninfer_close(session);
    for (size_t k = 0; k < out_ports; k++)
        for (size_t i = 0; i < nninfer_model_output(model, k)->elements; i++, used++) {
            ck_assert_uint_lt(used, output_count);
            double actual = nninfer_get_real(out[k].type, out[k].data, (int64_t)i);
            ck_assert_msg(actual == outputs[used] || fabs(actual / outputs[used] - 1) < 1e-6,
                          "value %zu is %.9g, not %.9g", used, actual, outputs[used]);
        }
    ck_assert_uint_eq(used, output_count);
}

void assert_gives(const char *text, const double *inputs, size_t input_count, const double *outputs,
                  size_t output_count) {
    nninfer_model *model = load_text(text);
    assert_model_gives(model, inputs, input_count, outputs, output_count);
    nninfer_model_release(model);
}
