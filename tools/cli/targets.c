/* What a run may write, judged before it writes anything. */
#include "core/os/path.h"
#include "tools/cli/commands.h"
#include "tools/cli/sink.h"

#include <string.h>
#include <strings.h>

/* Those that other programs would take for a format of their own. */
static const char foreign_extensions[] =
    "7z arrow avro bmp br bz2 ckpt db feather flac gguf gif gz h5 hdf hdf5 htm html ipc joblib "
    "jpeg jpg json jsonl keras lz lz4 lzma mat md mp3 msgpack nc ndjson nnb npz ods onnx orc parq "
    "parquet pb pdf pgm pickle pkl png ppm pq psv pt pth rar rda rdata rds safetensors sqlite tab "
    "tar text tfrecord tgz tif tiff toml txt wav webp xls xlsx xml xz yaml yml z zarr zip "
    "zst zstd";

static const char raw_extensions[] = "bin raw dat data out f32 i32 i64 float32 int32 int64";

static bool is_listed(const char *word, const char *list) {
    for (size_t length = 0; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == strlen(word) && !strncasecmp(word, list, length))
            return true;
    }
    return false;
}

static nninfer_status check_extension(cli_job *job, const char *path) {
    const char *dot = strrchr(nn_path_name(path), '.');
    if (!dot || has_extension(path, ".npy") || delimiter_for(path) ||
        is_listed(dot + 1, raw_extensions))
        return NNINFER_OK;
    if (is_listed(dot + 1, foreign_extensions))
        return BAD_USAGE("%s: cannot write a %s file; an output is .npy, .csv, .tsv, or .bin for "
                         "raw values",
                         path, dot);
    progress_make_way(&job->progress);
    put_message("writing raw values to ", path);
    return NNINFER_OK;
}

/* The outputs, then the trace, then what is printed. NULL where there is none. */
static const char *target_path(const cli_options *options, size_t index) {
    if (index < options->output_count)
        return options->outputs[index].path;
    if (index == options->output_count)
        return options->trace;
    return options->top || !options->output_count ? "-" : NULL;
}

/* False if there is no such file yet, or it is one that may be both read and written. */
static bool identify(const char *path, nn_file_info *info) {
    return path && (strcmp(path, "-") ? nn_path_info(path, info) : nn_stdio_info(stdout, info)) &&
           info->kind != NN_DUPLEX_FILE;
}

static const char *reader_of(const cli_job *job, const nn_file_info *target) {
    nn_file_info source;
    for (size_t i = 0; i < job->input_count; i++)
        if (job->inputs[i].stream && nn_stdio_info(job->inputs[i].stream, &source) &&
            nn_same_file(&source, target))
            return "an input of this run";
    const char *path = NULL;
    for (size_t i = 0; (path = nninfer_model_file(job->model, i)); i++)
        if (nn_path_info(path, &source) && nn_same_file(&source, target))
            return "a file of the model";
    return NULL;
}

nninfer_status job_check_targets(cli_job *job) {
    const cli_options *options = job->options;
    for (size_t i = 0; i < options->output_count + 2; i++) {
        const char *path = target_path(options, i);
        nn_file_info target, other;
        if (!identify(path, &target))
            continue;
        bool dash = !strcmp(path, "-");
        const char *reader = reader_of(job, &target);
        if (reader)
            return FAIL(NNINFER_ERROR_FILE,
                        "%s: is %s, so it cannot be written; choose another name",
                        dash ? "standard output" : path, reader);
        for (size_t k = 0; k < i && !dash; k++)
            if (identify(target_path(options, k), &other) && nn_same_file(&other, &target))
                return BAD_USAGE("%s is named as an output twice", path);
    }
    for (size_t i = 0; i < options->output_count; i++)
        TRY(check_extension(job, options->outputs[i].path));
    return NNINFER_OK;
}
