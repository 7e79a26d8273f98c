/* Kernels that do nothing but one thing. The host defines VECTOR, CHAINS and COOPERATE. */

kernel void idle(global float *out) { out[0] = 0; }

/* Enough independent chains to hide the latency of a multiply-add, few enough for registers. */
kernel void multiply_add(global VECTOR *out, uint steps) {
    VECTOR scale = out[0] + 0.5f, chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        chains[i] = (float)(get_global_id(0) + i);
#pragma unroll 16
    for (uint step = 0; step < steps; step++) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * scale + scale;
    }
    VECTOR sum = 0;
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        sum += chains[i];
    out[1 + get_global_id(0)] = sum;
}

#if COOPERATE
/* Neighbours read neighbours. Each pass shifts the share of a group, because a GPU's first-level
 * cache would not keep it from one call to the next. */
kernel void read_all(global float4 *out, global const float4 *data, uint passes, uint bytes) {
    uint items = get_global_size(0), count = bytes / sizeof *data, first = get_global_id(0);
    float4 sum = 0;
    for (uint pass = 0; pass < passes; pass++) {
#pragma unroll 4
        for (uint i = first; i < count; i += items)
            sum += data[i];
        first += 37 * get_local_size(0);
        first -= first >= items ? items : 0;
    }
    out[1 + get_global_id(0)] = sum;
}
#else
/* Each core reads a share of its own, as four streams. */
kernel void read_all(global float16 *out, global const float16 *data, uint passes, uint bytes) {
    uint length = bytes / sizeof *data / get_global_size(0) / 4;
    data += get_global_id(0) * 4 * length;
    float16 a = 0, b = 0, c = 0, d = 0;
    for (uint pass = 0; pass < passes; pass++)
        for (uint i = 0; i < length; i++) {
            a += data[i];
            b += data[i + length];
            c += data[i + 2 * length];
            d += data[i + 3 * length];
        }
    out[1 + get_global_id(0)] = a + b + c + d;
}
#endif
