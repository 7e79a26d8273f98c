/* Programs, through the cache of binaries, and their kernel objects. */
#include "core/opencl/program.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/opencl/cache.h"
#include "core/opencl/errors.h"
#include "core/opencl/eviction.h"
#include "core/opencl/platform.h"
#include "core/opencl/queue.h"
#include "core/os/clock.h"
#include "core/os/signals.h"

#include <stdlib.h>
#include <string.h>

/* Some drivers print a count of warnings on standard error. Nothing here may relax the maths. */
static const char OPTIONS[] = "-cl-std=CL1.2 -w";

static bool is_edited(const nn_context *context, const char *source) {
    return context->editor && strstr(source, context->editor->mark);
}

static bool locate(const nn_context *context, const char *source, nn_cache_path *path) {
    nn_text key = {0};
    nn_text_printf(&key, "%s%s\n%s", OPTIONS, is_edited(context, source) ? " edited" : "", source);
    bool located = !key.failed && nn_cache_locate(context->cache_dir, "programs", "bin",
                                                  &context->device->info, key.data, path);
    nn_text_free(&key);
    return located;
}

/* NULL if the driver refuses it. */
static cl_program build_binary(const nn_context *context, nn_bytes binary) {
    const cl_device_id *id = &context->device->id;
    cl_program program =
        clCreateProgramWithBinary(context->handle, 1, id, &binary.size, &binary.data, NULL, NULL);
    if (!program || clBuildProgram(program, 1, id, OPTIONS, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

/* NULL if the cache holds no sound binary for this source. */
static cl_program load(const nn_context *context, const char *source) {
    nn_cache_path path;
    nn_bytes file = {0}, binary = {0};
    cl_program program = NULL;
    if (locate(context, source, &path) && nn_cache_fetch(&path, &file, &binary))
        program = build_binary(context, binary);
    if (program)
        nn_log(&context->logger, NNINFER_LOG_DEBUG, "loaded a kernel from %s", path.text);
    nn_file_unmap(&file);
    return program;
}

/* A caller's context may have several devices. The program has a binary for ours alone. */
static unsigned char *copy_binary(cl_program program, size_t *size) {
    size_t sizes[NN_MAX_DEVICES] = {0};
    unsigned char *binaries[NN_MAX_DEVICES] = {0};
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
        return NULL;
    for (size_t i = 0; i < NN_MAX_DEVICES; i++) {
        if (sizes[i] == 0)
            continue;
        *size = sizes[i];
        binaries[i] = calloc(*size + 1, 1); /* it may be text */
        if (binaries[i] &&
            !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL))
            return binaries[i];
        free(binaries[i]);
        break;
    }
    return NULL;
}

static void store_binary(const nn_context *context, const char *source, cl_program program) {
    nn_cache_path path;
    size_t size = 0;
    unsigned char *binary = locate(context, source, &path) ? copy_binary(program, &size) : NULL;
    if (!binary)
        return;
    nn_cache_trim(context->cache_dir); /* first, which may make room on a full disk */
    if (nn_cache_store(&path, (nn_bytes){binary, size}) != NNINFER_OK)
        nn_log(&context->logger, NNINFER_LOG_WARNING, "a kernel was not cached: %s",
               nninfer_error());
    free(binary);
}

static nninfer_status fail_with_log(const nn_context *context, cl_program program) {
    cl_device_id id = context->device->id;
    size_t size = 0;
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    nninfer_fail(NNINFER_ERROR_DEVICE,
                 "%s could not compile a kernel:", context->device->info.name);
    nn_error_append("\n");
    nn_error_append(log ? log : "");
    free(log);
    return NNINFER_ERROR_DEVICE;
}

/* Replaces the program, with NULL if this fails. */
static nninfer_status edit(const nn_context *context, cl_program *program) {
    size_t size = 0;
    char *binary = (char *)copy_binary(*program, &size);
    nn_text edited = {0};
    nninfer_status status =
        binary ? context->editor->edit(binary, &edited)
               : NN_FAIL(NNINFER_ERROR_DEVICE, "the driver gave no binary to edit");
    clReleaseProgram(*program);
    *program = status ? NULL
                      : build_binary(context, (nn_bytes){(unsigned char *)edited.data,
                                                         strlen(edited.data) + 1});
    free(binary);
    nn_text_free(&edited);
    return status || *program
               ? status
               : NN_FAIL(NNINFER_ERROR_DEVICE, "the driver refused an edited binary");
}

static nninfer_status compile(const nn_context *context, const char *source, cl_program *program) {
    cl_int code = CL_SUCCESS;
    uint64_t began = nn_now_ns();
    *program = clCreateProgramWithSource(context->handle, 1, &source, NULL, &code);
    NN_TRY(nn_cl_check(code, "creating a program"));
    code = clBuildProgram(*program, 1, &context->device->id, OPTIONS, NULL, NULL);
    if (code == CL_SUCCESS) {
        if (is_edited(context, source))
            NN_TRY(edit(context, program));
        store_binary(context, source, *program);
        nn_log(&context->logger, NNINFER_LOG_DEBUG, "compiled a kernel for %s in %.0f ms",
               context->device->info.name, (double)(nn_now_ns() - began) / 1e6);
        return NNINFER_OK;
    }
    nninfer_status status = code == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(context, *program)
                                                             : nn_cl_check(code, "compiling");
    clReleaseProgram(*program);
    *program = NULL;
    return status;
}

nninfer_status nn_program_obtain(const nn_context *context, const char *source,
                                 const nn_listener *listener, nninfer_event event,
                                 cl_program *program) {
    nn_signals signals;
    nn_signals_guard(&signals);
    *program = load(context, source);
    nn_signals_restore(&signals);
    if (*program)
        return NNINFER_OK;
    NN_TRY(nn_notify(listener, event));
    nn_signals_guard(&signals);
    nninfer_status status = compile(context, source, program);
    nn_signals_restore(&signals);
    return status;
}

void nn_program_release(cl_program program) {
    if (program)
        clReleaseProgram(program);
}

nninfer_status nn_cl_kernel_create(cl_program program, const char *name, cl_kernel *kernel) {
    cl_int code = CL_SUCCESS;
    *kernel = clCreateKernel(program, name, &code);
    return nn_cl_check(code, "creating a kernel");
}

nninfer_status nn_cl_kernel_build(const nn_context *context, const char *source, const char *name,
                                  cl_kernel *kernel) {
    cl_program program = NULL;
    NN_TRY(nn_program_obtain(context, source, &(nn_listener){0}, (nninfer_event){0}, &program));
    nninfer_status status = nn_cl_kernel_create(program, name, kernel);
    nn_program_release(program); /* the kernel keeps it */
    return status;
}

static nninfer_status query(const nn_context *context, cl_kernel kernel,
                            cl_kernel_work_group_info what, size_t size, void *value) {
    return nn_cl_check(
        clGetKernelWorkGroupInfo(kernel, context->device->id, what, size, value, NULL),
        "describing a kernel");
}

nninfer_status nn_cl_kernel_describe(const nn_context *context, cl_kernel kernel,
                                     nn_cl_kernel_info *facts) {
    NN_TRY(query(context, kernel, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t), &facts->group_limit));
    NN_TRY(query(context, kernel, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong), &facts->local_bytes));
    return query(context, kernel, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(cl_ulong),
                 &facts->private_bytes);
}

nninfer_status nn_cl_kernel_set(cl_kernel kernel, size_t index, size_t size, const void *value) {
    return nn_cl_check(clSetKernelArg(kernel, (cl_uint)index, size, value),
                       "setting a kernel's argument");
}

nninfer_status nn_launch(nn_queue *queue, cl_kernel kernel, size_t groups, size_t items) {
    size_t total = groups * items;
    cl_int code = clEnqueueNDRangeKernel(queue->handle, kernel, 1, NULL, &total, &items, 0, NULL,
                                         nn_queue_slot(queue));
    return nn_queue_add(queue, code, "launching a kernel");
}

void nn_cl_kernel_release(cl_kernel kernel) {
    if (kernel)
        clReleaseKernel(kernel);
}
