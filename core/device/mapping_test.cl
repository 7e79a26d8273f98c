// Lets the host check that a kernel sees its writes to kept-mapped memory, and it the kernel's.
// On a CPU, the address shows whether the driver works on a copy.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void echo(global uint *words) {
    words[1] = ~words[0];
    words[2] = (uint)(uintptr_t)words;
}
