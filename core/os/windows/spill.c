#include "core/os/spill.h"

#include "core/os/windows/win32.h"

/* It has a name, but nothing else can open it, and the system removes it even after a kill. */
static bool create(nn_spill *spill) {
    wchar_t folder[MAX_PATH + 1], name[MAX_PATH];
    if (!GetTempPathW(ARRAYSIZE(folder), folder) || !GetTempFileNameW(folder, L"nn", 0, name))
        return false;
    spill->descriptor =
        nn_descriptor_of(CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                                     FILE_FLAG_DELETE_ON_CLOSE, NULL));
    spill->open = spill->descriptor >= 0;
    if (!spill->open)
        DeleteFileW(name);
    return spill->open;
}

bool nn_spill_write(nn_spill *spill, const void *data, size_t bytes, uint64_t *start) {
    if ((!spill->open && !create(spill)) ||
        !nn_write_at(nn_handle_of(spill->descriptor), spill->bytes, data, bytes))
        return false;
    *start = spill->bytes;
    spill->bytes += bytes;
    return true;
}

int nn_spill_read(const nn_spill *spill, uint64_t start, void *data, size_t bytes) {
    return nn_descriptor_read(spill->descriptor, start, data, bytes);
}

void nn_spill_close(nn_spill *spill) {
    if (spill->open)
        _close(spill->descriptor);
    *spill = (nn_spill){0};
}
