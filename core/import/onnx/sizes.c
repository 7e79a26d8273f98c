#include "core/import/onnx/sizes.h"

#include "core/base/error.h"
#include "core/model/model.h"

#include <string.h>

static nninfer_status read_input(nn_onnx_input *input, const NnOnnx__Port *port,
                                 const nninfer_shape *hint) {
    const NnOnnx__TensorType *type = port->type ? port->type->tensor : NULL;
    const NnOnnx__Shape *declared = type ? type->shape : NULL;
    input->name = port->name;
    if (!type) /* its type is reported with the other problems */
        return NNINFER_OK;
    if (!declared && !hint)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the input '%s' declares no shape, so it needs data that has one (a .npy "
                       "file), or a shape hint",
                       port->name);
    if (declared && declared->n_dims > NNINFER_MAX_RANK)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the input '%s' has more than %d axes", port->name,
                       NNINFER_MAX_RANK);
    input->shape.rank = declared ? (int)declared->n_dims : hint->rank;
    for (int axis = 0; axis < input->shape.rank; axis++) {
        const NnOnnx__Dim *dim = declared ? declared->dims[axis] : NULL;
        /* Exporters write 0 and -1 for an open size too, so the data must confirm a 0. */
        bool empty = dim && dim->has_size && dim->size == 0 && hint &&
                     hint->rank == input->shape.rank && hint->dims[axis] == 0;
        if (dim && (dim->size > 0 || (empty && axis == 0))) {
            input->shape.dims[axis] = dim->size;
            continue;
        }
        input->symbols[axis] = dim && strcmp(dim->name, "?") != 0 ? dim->name : "";
        input->shape.dims[axis] = hint && hint->rank == input->shape.rank ? hint->dims[axis] : -1;
    }
    return NNINFER_OK;
}

static bool same_symbol(const char *a, const char *b) { return a && b && *a && !strcmp(a, b); }

static int64_t size_of_symbol(const nn_onnx_sizes *sizes, const char *symbol) {
    for (const nn_onnx_input *input = sizes->inputs; input < sizes->inputs + sizes->count; input++)
        for (int axis = 0; axis < input->shape.rank; axis++)
            if (same_symbol(input->symbols[axis], symbol) && input->shape.dims[axis] >= 0)
                return input->shape.dims[axis];
    return -1;
}

/* Vectors alone are features, not rows. */
static int64_t find_fixed_batch(const nn_onnx_sizes *sizes) {
    int64_t batch = sizes->count ? sizes->inputs[0].shape.dims[0] : 0;
    bool has_matrix = false;
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->inputs[i].symbols[0] || sizes->inputs[i].shape.dims[0] != batch)
            return 0;
        has_matrix |= sizes->inputs[i].shape.rank > 1;
    }
    return has_matrix && batch > 1 ? batch : 0;
}

nninfer_status nn_onnx_sizes_read(nn_onnx_sizes *sizes, nn_onnx_source *source,
                                  const nninfer_model_options *options) {
    size_t count = source->input_count;
    *sizes = (nn_onnx_sizes){NN_NEW(&source->arena, nn_onnx_input, count),
                             NN_NEW(&source->arena, nninfer_shape, count), count};
    if (!sizes->inputs || !sizes->shapes)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        NN_TRY(read_input(&sizes->inputs[i], source->inputs[i]->input,
                          nn_hint_for(options, source->inputs[i]->name, i == 0)));
    sizes->fixed_batch = find_fixed_batch(sizes);
    for (nn_onnx_input *input = sizes->inputs; input < sizes->inputs + count; input++) {
        for (int axis = 0; axis < input->shape.rank; axis++) {
            if (input->shape.dims[axis] < 0)
                input->shape.dims[axis] = size_of_symbol(sizes, input->symbols[axis]);
            input->open[axis] =
                input->symbols[axis] && (input->shape.dims[axis] < 0 || options->keep_sizes_open);
        }
        input->batched = input->symbols[0] || sizes->fixed_batch;
        sizes->open_batch |= input->symbols[0] != NULL;
    }
    return NNINFER_OK;
}

static bool on_later_axis(const nn_onnx_sizes *sizes, const char *symbol) {
    for (size_t i = 0; i < sizes->count; i++)
        for (int axis = 1; axis < sizes->inputs[i].shape.rank; axis++)
            if (same_symbol(sizes->inputs[i].symbols[axis], symbol))
                return true;
    return false;
}

const char *nn_onnx_batch_obstacle(const nn_onnx_sizes *sizes) {
    int64_t known_rows = 0;
    bool some_unbatched = false;
    for (const nn_onnx_input *input = sizes->inputs; input < sizes->inputs + sizes->count;
         input++) {
        int64_t rows = input->batched ? nninfer_max(input->shape.dims[0], 0) : 0;
        if (on_later_axis(sizes, input->symbols[0]))
            return "the batch size is also that of a later axis";
        if (rows && known_rows && rows != known_rows)
            return "the inputs have different numbers of rows";
        known_rows = rows ? rows : known_rows;
        some_unbatched |= !input->batched;
    }
    /* Rows would each need their own copy of such an input, and the data at hand has but one. */
    return some_unbatched && known_rows > 1 ? "an input has no batch axis" : NULL;
}

bool nn_onnx_sizes_double_next(nn_onnx_sizes *sizes) {
    enum { MOST_TRIED = 4 };
    size_t seen = 0;
    for (const nn_onnx_input *input = sizes->inputs;
         sizes->count > 2 && input < sizes->inputs + sizes->count && seen < MOST_TRIED; input++) {
        if (input->shape.rank != 2 || input->shape.dims[1] >= 0)
            continue;
        seen++;
        if (!sizes->doubled || input > sizes->doubled) {
            sizes->doubled = input;
            return true;
        }
    }
    return false;
}

nninfer_status nn_onnx_sizes_choose(nn_onnx_sizes *sizes, int64_t rows) {
    nninfer_status status = NNINFER_OK;
    for (size_t i = 0; i < sizes->count; i++) {
        const nn_onnx_input *input = &sizes->inputs[i];
        nninfer_shape *shape = &sizes->shapes[i];
        *shape = input->shape;
        if (rows && input->batched)
            shape->dims[0] = rows;
        for (int axis = 0; axis < shape->rank; axis++) {
            const char *symbol = input->symbols[axis];
            if (shape->dims[axis] >= 0)
                continue;
            shape->dims[axis] = nninfer_max(1, sizes->guess)
                                << (input == sizes->doubled && axis == 1);
            if (!sizes->guess && !status)
                status = NN_FAIL(NNINFER_ERROR_MODEL,
                                 "axis %d%s%s%s of the input '%s' is open, but the model takes "
                                 "none of the sizes "
                                 "that were tried, so its exporter may have fixed one; give data "
                                 "with all %d axes (a .npy file), or a shape hint",
                                 axis, *symbol ? " ('" : "", symbol, *symbol ? "')" : "",
                                 input->name, shape->rank);
        }
    }
    return status;
}

/* As in ONNX Runtime, sizes of one name need not agree. Where the model needs them to, that becomes
 * a condition. */
void nn_onnx_sizes_open(nn_onnx_sizes *sizes, nninfer_graph *graph, bool by_rows) {
    for (size_t i = 0; i < sizes->count; i++) {
        nn_onnx_input *input = &sizes->inputs[i];
        for (int axis = 0; axis < input->shape.rank; axis++) {
            int64_t size = sizes->shapes[i].dims[axis];
            bool open = input->open[axis] && !(by_rows && input->batched && axis == 0);
            input->sizes[axis] = open ? nn_graph_symbol(graph, size) : (nninfer_size){size};
        }
    }
}

void nn_onnx_sizes_set_rows(nn_onnx_sizes *sizes, nninfer_size rows) {
    for (size_t i = 0; i < sizes->count; i++)
        if (sizes->inputs[i].batched) {
            sizes->inputs[i].sizes[0] = rows;
            sizes->shapes[i].dims[0] = rows.value;
        }
}
