/* Opening a command's model and session. */
#include "tools/cli/commands.h"
#include "tools/cli/report.h"

#include <stdlib.h>
#include <string.h>

/* Enough that a GPU's transfers and dispatches cost little beside reading the file. */
enum { CHUNK_BYTES = 16 << 20 };

static void add_once(const char **names, size_t *count, const char *name) {
    for (size_t i = 0; i < *count; i++)
        if (!strcmp(names[i], name))
            return;
    names[(*count)++] = name;
}

static bool is_bundle(const cli_job *job) { return has_extension(job->subject, ".nnb"); }

/* Returns how many outputs to keep; 0 means all. A bundle's kernels compute all that it has. */
static size_t name_outputs(const cli_job *job, const char **names) {
    const cli_options *options = job->options;
    size_t count = 0;
    for (size_t i = 0; i < options->only_count; i++)
        add_once(names, &count, options->only[i]);
    for (size_t i = 0; i < options->output_count && (count || !is_bundle(job)); i++) {
        if (options->outputs[i].name)
            add_once(names, &count, options->outputs[i].name);
        else if (options->only_count == 0)
            return 0;
    }
    return count;
}

/* The first `fixed` hints fix their sizes. Those of the inputs are only examples. */
static nninfer_status load_model(cli_job *job, nninfer_shape_hint *hints, size_t fixed,
                                 const char **outputs) {
    const char **inputs = calloc(job->input_count + 1, sizeof *inputs);
    if (!inputs)
        return OUT_OF_MEMORY();
    nninfer_model_options options = {.size = sizeof options,
                                     .inputs = inputs,
                                     .outputs = outputs,
                                     .output_count = name_outputs(job, outputs),
                                     .states = job->options->states,
                                     .state_count = job->options->state_count,
                                     .jacobian = job->options->jacobian,
                                     .vjp = job->options->vjp,
                                     .shape_hints = hints,
                                     .shape_hint_count = fixed,
                                     .keep_sizes_open = !fixed,
                                     .keep_files = job->options->command == COMMAND_COMPILE,
                                     .listener = progress_listener(&job->progress),
                                     .user = &job->progress};
    for (size_t i = 0; i < job->input_count; i++) {
        const input_file *input = &job->inputs[i];
        if (input->name)
            inputs[options.input_count++] = input->name;
        if (!input_has_shape(input))
            continue;
        nninfer_shape_hint *hint = &hints[options.shape_hint_count++];
        *hint = (nninfer_shape_hint){input->name, input->array.shape};
        if (options.state_count && hint->shape.rank) /* that axis counts steps */
            hint->shape.dims[0] = 1;
    }
    const char *subject = job->subject;
    nninfer_status status = is_widths(subject) ? build_from_widths(subject, &options, &job->model)
                                               : nninfer_model_load(subject, &options, &job->model);
    free(inputs);
    return status;
}

/* An input's open sizes are those of its array's last axes, or else --length. With state, an
 * array's first axis counts steps. */
static nninfer_status settle_shape(const cli_job *job, size_t index, size_t length,
                                   nninfer_shape *shape) {
    const nninfer_port *port = nninfer_model_input(job->model, index);
    const input_file *input = index < job->input_count ? &job->inputs[index] : NULL;
    const nninfer_shape *array = input && input_has_shape(input) ? &input->array.shape : NULL;
    *shape = port->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != NNINFER_OPEN_SIZE)
            continue;
        bool counts_rows = array ? array->rank == shape->rank : !port->batch_axis;
        if (axis == 0 && counts_rows && nninfer_model_state_count(job->model))
            shape->dims[axis] = 1;
        else if (array && array->rank >= shape->rank)
            shape->dims[axis] = array->dims[axis + array->rank - shape->rank];
        else if (length)
            shape->dims[axis] = (int64_t)length;
        else
            return BAD_USAGE("the input '%s' takes rows of %s, where -1 is any size: add --length "
                             "N%s",
                             port->name, nninfer_shape_text(&port->shape).text,
                             input ? ", or give a .npy file with all those axes" : "");
    }
    return NNINFER_OK;
}

nninfer_status job_shapes(const cli_job *job, size_t length, nninfer_shape *shapes) {
    for (size_t i = 0; i < nninfer_model_input_count(job->model); i++)
        TRY(settle_shape(job, i, length, &shapes[i]));
    return NNINFER_OK;
}

static nninfer_status reshape(cli_job *job) {
    size_t count = nninfer_model_input_count(job->model);
    nninfer_shape *shapes = calloc(count, sizeof *shapes);
    nninfer_status status =
        shapes ? job_shapes(job, job->options->length, shapes) : OUT_OF_MEMORY();
    if (!status)
        status = job_open_session(job);
    if (!status)
        status = nninfer_reshape(job->session, shapes, count);
    free(shapes);
    return status;
}

/* Loads the model again, with its open sizes fixed. */
static nninfer_status fix_sizes(cli_job *job, const char **outputs) {
    nninfer_model *open = job->model;
    size_t count = nninfer_model_input_count(open);
    nninfer_shape_hint *hints = calloc(count, sizeof *hints);
    nninfer_status status = hints ? NNINFER_OK : OUT_OF_MEMORY();
    for (size_t i = 0; i < count && !status; i++) {
        const nninfer_port *port = nninfer_model_input(open, i);
        nninfer_shape *shape = &hints[i].shape;
        hints[i].name = port->name;
        status = settle_shape(job, i, job->options->length, shape);
        if (port->batch_axis && shape->rank < NNINFER_MAX_RANK) {
            memmove(shape->dims + 1, shape->dims, (size_t)shape->rank++ * sizeof *shape->dims);
            shape->dims[0] = 1;
        }
    }
    job->model = NULL;
    if (!status)
        status = load_model(job, hints, count, outputs);
    nninfer_model_release(open);
    free(hints);
    return status;
}

static nninfer_status load_and_size(cli_job *job, nninfer_shape_hint *hints, const char **outputs) {
    TRY(load_model(job, hints, 0, outputs));
    if (job->input_count)
        TRY(job_order_inputs(job));
    command_kind command = job->options->command;
    if (nninfer_model_input(job->model, 0)->elements == 0)
        return command == COMMAND_CONVERT || command == COMMAND_EMIT ? fix_sizes(job, outputs)
                                                                     : reshape(job);
    return job->options->length ? BAD_USAGE("--length is for a model that leaves a size open")
                                : NNINFER_OK;
}

nninfer_status job_load(cli_job *job) {
    TRY(job_open_inputs(job));
    nninfer_shape_hint *hints = calloc(job->input_count + 1, sizeof *hints);
    const char **outputs =
        calloc(job->options->output_count + job->options->only_count + 1, sizeof *outputs);
    nninfer_status status = hints && outputs ? load_and_size(job, hints, outputs) : OUT_OF_MEMORY();
    free(hints);
    free(outputs);
    return status ? status : job_bind_inputs(job);
}

nninfer_status job_inspect(cli_job *job, json_t **report) {
    nninfer_model_options options = {.size = sizeof options,
                                     .outputs = job->options->only,
                                     .output_count = job->options->only_count,
                                     .states = job->options->states,
                                     .state_count = job->options->state_count,
                                     .jacobian = job->options->jacobian,
                                     .vjp = job->options->vjp};
    char *text = NULL;
    TRY(nninfer_inspect(job->subject, &options, &text));
    return parse_report(text, report);
}

/* To the library, f32 means that the bundle decides. */
static nninfer_status check_full_precision(cli_job *job) {
    json_t *report = NULL;
    TRY(job_inspect(job, &report));
    const char *own = text_at(json_object_get(report, "bundle"), "precision");
    nninfer_status status =
        strcmp(own, "f32") != 0
            ? BAD_USAGE("%s is compiled in %s; for f32, start from its model", job->subject, own)
            : NNINFER_OK;
    json_decref(report);
    return status;
}

static void show_warning(nninfer_log_level level, const char *message, void *progress) {
    if (level < NNINFER_LOG_WARNING)
        return;
    progress_make_way(progress);
    put_message("", message);
}

nninfer_status job_open_session(cli_job *job) {
    if (job->session)
        return NNINFER_OK;
    if (is_bundle(job) && job->options->has_precision && !job->options->precision)
        TRY(check_full_precision(job));
    command_kind command = job->options->command;
    bool should_not_compile =
        is_bundle(job) && command != COMMAND_VERIFY && command != COMMAND_TUNE;
    nninfer_options options = {.size = sizeof options,
                               .device = job->options->device,
                               .strategy = job->options->strategy,
                               .precision = job->options->precision,
                               .wait = job->options->waiting,
                               .threads = job->options->threads,
                               .resident = job->options->resident,
                               .no_compile = job->options->no_compile,
                               .logger = should_not_compile ? show_warning : NULL,
                               .logger_user = &job->progress,
                               .listener = progress_listener(&job->progress),
                               .user = &job->progress};
    return nninfer_open_model(job->model, &options, &job->session);
}

nninfer_status job_prepare(cli_job *job, size_t rows) {
    TRY(nninfer_prepare(job->session, rows));
    nninfer_status status =
        job->options->resident ? nninfer_check_resident(job->session, rows) : NNINFER_OK;
    if (status != NNINFER_ERROR_PLAN)
        return status;
    progress_make_way(&job->progress);
    put_message("using ordinary dispatch, not a resident kernel: ", nninfer_error());
    return NNINFER_OK;
}

size_t job_chunk_rows(const cli_job *job) {
    if (job->options->resident) /* each row is answered before the next is awaited */
        return 1;
    if (nninfer_model_reads_back(job->model)) /* each row's results have shapes of their own */
        return 1;
    if (nninfer_model_state_count(job->model)) /* each row is a step */
        return 1;
    size_t bytes = 0, rows = UNKNOWN_ROWS;
    for (size_t i = 0; i < job->input_count; i++) {
        bytes += row_bytes(job->inputs[i].port);
        rows = job->inputs[i].rows < rows ? job->inputs[i].rows : rows;
    }
    for (size_t i = 0; i < nninfer_model_output_count(job->model); i++)
        bytes += row_bytes(job_output(job, i));
    size_t most = bytes && bytes < CHUNK_BYTES ? CHUNK_BYTES / bytes : 1;
    return rows < most ? rows : most;
}

void job_close(cli_job *job) {
    progress_close(&job->progress);
    for (size_t i = 0; i < job->input_count; i++)
        input_close(&job->inputs[i]);
    free(job->inputs);
    nninfer_close(job->session);
    nninfer_model_release(job->model);
}
