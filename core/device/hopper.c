/* NVIDIA's binaries are PTX text, so instructions that its compiler refuses can be put in there. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/device/device.h"

#include <string.h>

static const char MARK[] = "//sm_90a ", TARGET[] = ".target sm_90";

bool nn_needs_hopper(const char *text) { return strstr(text, MARK) != NULL; }

nninfer_status nn_revive_hopper(const char *binary, nn_text *revived) {
    const char *target = strstr(binary, TARGET);
    if (!target)
        return NN_FAIL(NNINFER_ERROR_DEVICE, "a kernel needs a Hopper card");
    const char *rest = target + strlen(TARGET);
    nn_text_printf(revived, "%.*sa", (int)(rest - binary), binary);
    for (const char *mark = NULL; (mark = strstr(rest, MARK)); rest = mark + strlen(MARK))
        nn_text_printf(revived, "%.*s", (int)(mark - rest), rest);
    nn_text_append(revived, rest);
    return nn_text_status(revived);
}
