// Lets the host check that a kernel sees its writes to host memory, and it the kernel's. On a CPU,
// the address shows whether the driver works on a copy.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void echo(global const uint *in,
                                                                global uint *out) {
    const size_t i = get_global_id(0);
    vstore4(~vload4(i, in), i, out);
    if (i == 0)
        out[4 * get_global_size(0)] = (uint)(uintptr_t)out;
}
