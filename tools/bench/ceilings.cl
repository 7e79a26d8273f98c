/* Kernels that do nothing but one thing. The host defines the names in capitals. */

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

#if TENSOR_CORES
#define MULTIPLY(name, instruction) \
    kernel void name(global float4 *out, uint steps) { \
        const uint bits = 0x2C003400 + get_local_id(0) * 0x01230123; \
        float sums[CHAINS][4] = {0}; \
        for (uint step = 0; step < steps; step++) \
            _Pragma("unroll") for (int i = 0; i < CHAINS; i++) __asm__ volatile( \
                instruction " {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};" : \
                "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), \
                "+f"(sums[i][3]) : "r"(bits)); \
        float total = 0; \
        _Pragma("unroll") for (int i = 0; i < CHAINS; i++) total += sums[i][0]; \
        out[1 + get_global_id(0)] = total; \
    }
MULTIPLY(multiply_tf32, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32")
MULTIPLY(multiply_f16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32")
#endif

#if COOPERATE
/* Neighbours read neighbours. A launch makes one pass: within a launch, groups that drift apart
 * would find each other's reads in the cache. */
kernel void read_all(global float4 *out, global const float4 *data, uint passes, uint bytes) {
    float4 sum = 0;
#pragma unroll 4
    for (uint i = get_global_id(0); i < bytes / sizeof *data; i += get_global_size(0))
        sum += data[i];
    if (sum.x == -1.0f) /* a store for every item would rival the reads */
        out[1 + get_global_id(0)] = sum.yzwx + sum;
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
