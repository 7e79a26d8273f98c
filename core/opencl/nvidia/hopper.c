/* NVIDIA's binaries are PTX text, so instructions that its compiler refuses can be put in there. */
#include "core/opencl/nvidia/hopper.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <ctype.h>
#include <string.h>

static const char MARK[] = "//sm_90a ", TARGET[] = "\n.target sm_90";

static nninfer_status revive(const char *binary, nn_text *revived) {
    const char *target = strstr(binary, TARGET);
    const char *rest = target ? target + strlen(TARGET) : "";
    size_t suffix = *rest == 'a';
    if (!target || isalnum((unsigned char)rest[suffix]))
        return NN_FAIL(NNINFER_ERROR_DEVICE, "the driver's binary is not PTX for sm_90");
    nn_text_printf(revived, "%.*sa", (int)(rest - binary), binary);
    rest += suffix;
    for (const char *mark = NULL; (mark = strstr(rest, MARK)); rest = mark + strlen(MARK))
        nn_text_printf(revived, "%.*s", (int)(mark - rest), rest);
    nn_text_append(revived, rest);
    return nn_text_status(revived);
}

const nn_binary_editor nn_hopper_editor = {MARK, revive};
