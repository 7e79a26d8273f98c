#define _GNU_SOURCE /* NOLINT: for O_TMPFILE */
#include "core/os/spill.h"

#include "core/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* /var/tmp is on a disk, where /tmp is often memory itself. */
static bool create(nn_spill *spill) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp";
#ifdef O_TMPFILE
    spill->descriptor = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
#else
    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s/nninfer-XXXXXX", folder) >= (int)sizeof name)
        return false;
    spill->descriptor = mkostemp(name, O_CLOEXEC);
    if (spill->descriptor >= 0)
        unlink(name);
#endif
    spill->open = spill->descriptor >= 0;
    return spill->open;
}

bool nn_spill_write(nn_spill *spill, const void *data, size_t bytes, uint64_t *start) {
    struct rlimit limit; /* to pass it would raise a signal */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || spill->bytes + bytes > limit.rlim_cur ||
        (!spill->open && !create(spill)))
        return false;
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(spill->descriptor, (const char *)data + done, bytes - done,
                               (off_t)(spill->bytes + done));
        if (count <= 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    *start = spill->bytes;
    spill->bytes += bytes;
    return true;
}

int nn_spill_read(const nn_spill *spill, uint64_t start, void *data, size_t bytes) {
    return nn_descriptor_read(spill->descriptor, start, data, bytes);
}

void nn_spill_close(nn_spill *spill) {
    if (spill->open)
        close(spill->descriptor);
    *spill = (nn_spill){0};
}
