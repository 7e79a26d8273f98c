// A GEMV for one item, where reading the weights is the cost. It streams a few
// inputs' long runs of weights at a time into sums in local memory, and never reads the weights
// of an input that is zero.

#define STREAMS 8

INLINE void OWN(add_inputs)(local floatv *sums, int vectors, global const weightv *w,
                            IN0_SPACE const IN0_TYPE *x, local const float *inputs,
                            const int count) {
    global const weightv *runs[STREAMS];
    float factors[STREAMS];
    UNROLLED (s, STREAMS)
        if (s < count) {
            const int input = as_int(inputs[s]);
            runs[s] = w + input * vectors;
            factors[s] = REAL(0, x[input]);
        }
    for (int v = 0; v < vectors; v++) {
        floatv sum = sums[v];
        UNROLLED (s, STREAMS)
            if (s < count)
                sum += factors[s] * WEIGHTS(runs[s][v]);
        sums[v] = sum;
    }
}

STAGE {
    local floatv *sums = (local floatv *)SCRATCH;
    local float *inputs = SCRATCH + PANEL; // the indices of those that count, as bits
    for (int line = 0; line < ALL_LINES; line++) {
        IN0_SPACE const IN0_TYPE *x = IN(0, ROW_OF(line)) + LINE_OF(line) * K;
        int count = 0;
        for (int k = 0; k < K; k++) {
            inputs[count] = as_float(k);
            count += !SKIP_ZEROS || REAL(0, x[k]) != 0;
        }
        for (int panel = PART * PANELS / PARTS; panel < (PART + 1) * PANELS / PARTS; panel++) {
            const int first = panel * (PANEL / VECTOR);
            const int vectors = min(PANEL / VECTOR, CEIL_DIV(N, VECTOR) - first);
            global const weightv *w = (global const weightv *)IN(1, 0) + first * DEPTH;
            for (int v = 0; v < vectors; v++)
#if HAS_IN2
                sums[v] = ((global const floatv *)IN(2, 0))[first + v];
#else
                sums[v] = 0;
#endif
            int done = 0;
            for (; done + STREAMS <= count; done += STREAMS) {
                // Short runs of halves end before the processor has learned to fetch them.
                UNROLLED (s, HALF ? STREAMS : 0) {
                    const int later = as_int(inputs[min(done + STREAMS + s, count - 1)]);
                    PREFETCH(w + later * vectors);
                    PREFETCH(w + later * vectors + 32 / VECTOR);
                }
                OWN(add_inputs)(sums, vectors, w, x, inputs + done, STREAMS);
            }
            for (; done < count; done++)
                OWN(add_inputs)(sums, vectors, w, x, inputs + done, 1);
            for (int v = 0; v < vectors; v++) {
                const int unit = (first + v) * VECTOR;
                STORE_VECTOR(ROW_OF(line), LINE_OF(line) * N + unit, sums[v], LANES_LEFT(N, unit));
            }
        }
    }
}

#undef STREAMS
