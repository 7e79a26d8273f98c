/* The commands, and what they work on. */
#ifndef NN_CLI_COMMANDS_H
#define NN_CLI_COMMANDS_H

#include "tools/cli/input.h"
#include "tools/cli/progress.h"
#include "tools/cli/text.h"

/* commands.c: carries out a command line. */
nninfer_status execute(const cli_options *options);

/* A command opens what it needs; `execute` closes it all. */
typedef struct {
    const cli_options *options;
    const char *subject; /* the model */
    progress_meter progress;
    input_file *inputs; /* in the order of the model's ports, once it is loaded */
    size_t input_count;
    const input_file *leader;      /* whose rows are the job's */
    const input_file *first_table; /* the CSV input that --keep copies from, or NULL */
    nninfer_model *model;
    nninfer_session *session;
} cli_job;

/* A port with the sizes of this job; NULL past the end. */
static inline const nninfer_port *job_input(const cli_job *job, size_t index) {
    return job->session ? nninfer_session_input(job->session, index)
                        : nninfer_model_input(job->model, index);
}

/* Where sizes depend on the data, it has those of the last row that ran. */
static inline const nninfer_port *job_output(const cli_job *job, size_t index) {
    if (job->session && nninfer_session_result(job->session, index))
        return nninfer_session_result(job->session, index)->port;
    return job->session ? nninfer_session_output(job->session, index)
                        : nninfer_model_output(job->model, index);
}

/* job.c. Loading opens the inputs too, and keeps only the outputs that are asked for. For a
 * model with open sizes it also opens the session, and gives it those sizes. */
nninfer_status job_load(cli_job *job);
nninfer_status job_open_session(cli_job *job);
void job_close(cli_job *job);

/* nninfer_inspect's report, parsed. */
nninfer_status job_inspect(cli_job *job, json_t **report);

/* The shape of a row of each input, where `length` stands for the sizes that no file shows. */
nninfer_status job_shapes(const cli_job *job, size_t length, nninfer_shape *shapes);

/* Prepares the session, and says so if --resident cannot be honoured. */
nninfer_status job_prepare(cli_job *job, size_t rows);

/* The rows that a chunk of the inputs may hold. */
size_t job_chunk_rows(const cli_job *job);

/* job_inputs.c: opening the files, putting them in the model's order, and checking them against
 * its ports. */
nninfer_status job_open_inputs(cli_job *job);
nninfer_status job_order_inputs(cli_job *job);
nninfer_status job_bind_inputs(cli_job *job);

/* Reads up to `limit` rows of every input; `limit` never grows. `tensors` has one for each. */
nninfer_status job_read(cli_job *job, size_t limit, nninfer_input *tensors, size_t *rows);

/* targets.c: refuses to write a file that the run reads, one file twice, or raw values under the
 * name of another format. */
nninfer_status job_check_targets(cli_job *job);

/* widths.c: "784-128-10" or "784-128-10:tanh". */
bool is_widths(const char *text);
nninfer_status build_from_widths(const char *text, const nninfer_model_options *options,
                                 nninfer_model **model);

/* devices.c. NULL is a failed allocation. */
json_t *device_json(const nninfer_device_info *device);
void print_device(const nninfer_device_info *device);

/* reports.c: nninfer_explain's report, parsed. */
nninfer_status explain_plan(cli_job *job, size_t rows, json_t **report);

/* kernel_times.c: from such a report, once calls have had a listener. NULL is a failed allocation.
 */
json_t *kernel_times(const json_t *plan);
void print_kernel_times(const json_t *kernels);

nninfer_status command_run(cli_job *job);
nninfer_status command_devices(cli_job *job);
nninfer_status command_doctor(cli_job *job);
nninfer_status command_layers(cli_job *job);
nninfer_status command_inspect(cli_job *job);
nninfer_status command_compile(cli_job *job);
nninfer_status command_explain(cli_job *job);
nninfer_status command_verify(cli_job *job);
nninfer_status command_bench(cli_job *job);
nninfer_status command_tune(cli_job *job);

#endif
