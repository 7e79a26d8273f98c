// One item sums each line of TERMS elements, which lie STEP apart. SUM_TYPE is unsigned for
// integers, so that they wrap. Exponentials are summed relative to the peak so far.
STAGE {
    FOR_EACH_ELEMENT (row, line, OUT_SIZE / TERMS) {
        const int first = line / STEP * (STEP * TERMS) + line % STEP;
        SUM_TYPE sum = MULTIPLIES, carried = 0;
#if IN_LOGS
        float peak = -INFINITY;
#endif
        for (int k = 0; k < USED_TERMS; k++) {
            const int i = first + (ATTR_REVERSE ? USED_TERMS - 1 - k : k) * STEP;
            const SUM_TYPE x = (SUM_TYPE)IN(0, row)[i];
#if IN_LOGS
            const float before = peak + log(sum), ratio = x == peak ? 1.0f : exp(-fabs(x - peak));
            sum = x > peak ? sum * ratio + 1.0f : sum + ratio;
            peak = x > peak ? x : peak;
            STORE(row, i, ATTR_EXCLUSIVE ? before : peak + log(sum));
#elif MULTIPLIES
            STORE(row, i, (IN0_TYPE)(ATTR_EXCLUSIVE ? sum : sum * x));
            sum *= x;
#else
            const SUM_TYPE before = sum;
            sum += x;
            STORE(row, i, (IN0_TYPE)(carried + (ATTR_EXCLUSIVE ? before : sum)));
#endif
#if CARRIES
            if (k % 64 == 63)
                NN_CARRY(float, carried, sum);
#endif
        }
    }
}
