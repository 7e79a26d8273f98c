// All the steps of a recurrent layer. A job takes LINES sequences in one direction from start to
// end, with their state in scratch. In each step the items multiply the state by the weights, each
// for a vector of units and one of SHARES shares of the terms; then they update the cells.
// A single step whose products are given needs only that update.

#define VECTORS CEIL_DIV(UNITS, VECTOR)
#define LANES LANES_LEFT(UNITS, unit)
#define LOAD_UNITS(n, row, part) \
    (UNITS % VECTOR ? LOAD_UNALIGNED(, float, IN(n, row) + (part)*UNITS + unit, LANES) \
                    : LOAD_VECTOR(n, row, (part)*UNITS + unit, VECTOR))
// The second direction's units may start within a vector of the output's line.
#define STORE_UNITS(n, row, part, value) \
    do { \
        const floatv stored = (value); \
        if (DIRECTIONS == 1 || UNITS % VECTOR == 0) \
            STORE_VECTOR_TO(n, row, (part)*UNITS + unit, stored, LANES); \
        else \
            for (int lane = 0; lane < min(VECTOR, UNITS - unit); lane++) \
                STORE_TO(n, row, (part)*UNITS + unit + lane, ((const float *)&stored)[lane]); \
    } while (0)
#define CLIPPED(x) (ATTR_CLIP > 0 ? nn_at_most(nn_at_least(x, -ATTR_CLIP), ATTR_CLIP) : (x))
#define LINE_AT(step) ((sequence * ALL_STEPS + (step)) * DIRECTIONS + direction)
#define STATE_AT (sequence * DIRECTIONS + direction)
#define PLACE int row, int sequence, int direction, int unit
#define HERE row, sequence, direction, unit

#if HAS_IN4
#define LENGTH IN(4, row)[sequence]
#else
#define LENGTH STEPS
#endif
#if GATES == 4 && HAS_IN7
#define PEEK(index) +*cell *LOAD_UNITS(7, row, direction * 3 + (index))
#else
#define PEEK(index)
#endif

#if GATES > 1
INLINE floatv OWN(gate)(floatv sum) {
    return GATE_FUNCTION(CLIPPED(sum), ATTR_GATE_ALPHA, ATTR_GATE_BETA);
}
#endif

INLINE floatv OWN(candidate)(floatv sum) {
    return CANDIDATE_FUNCTION(CLIPPED(sum), ATTR_CANDIDATE_ALPHA, ATTR_CANDIDATE_BETA);
}

INLINE floatv OWN(bias)(PARAMETERS, PLACE, int gate) {
#if HAS_IN2
    return LOAD_UNITS(2, row, direction * GATES + gate);
#else
    return 0;
#endif
}

INLINE void OWN(begin)(PARAMETERS, PLACE, floatv *hidden, floatv *cell) {
    *hidden = *cell = 0;
#if HAS_IN3
    *hidden = LOAD_UNITS(3, row, STATE_AT);
#endif
#if GATES == 4 && HAS_IN6
    *cell = LOAD_UNITS(6, row, STATE_AT);
#endif
}

// `sums` are the state's products. Past a sequence's length the state stays, and the output is 0.
INLINE void OWN(update)(PARAMETERS, PLACE, int step, floatv *sums, floatv *hidden, floatv *cell) {
    const bool within = !HAS_IN4 || step < LENGTH;
    floatv given[GATES];
    UNROLLED (gate, GATES) {
        given[gate] = LOAD_UNITS(0, row, LINE_AT(step) * GATES + gate);
        sums[gate] += OWN(bias)(ARGUMENTS, HERE, gate);
    }
#define TOTAL(gate) (given[gate] + sums[gate])
    if (within) {
#if GATES == 4
        const floatv input = OWN(gate)(TOTAL(INPUT_GATE) PEEK(0));
        const floatv forget = ATTR_COUPLED ? 1.0f - input : OWN(gate)(TOTAL(FORGET_GATE) PEEK(2));
        *cell = forget * *cell + input * OWN(candidate)(TOTAL(CANDIDATE));
        *hidden = OWN(gate)(TOTAL(OUTPUT_GATE) PEEK(1)) *
                  CELL_FUNCTION((*cell), ATTR_CELL_ALPHA, ATTR_CELL_BETA);
#elif GATES == 3
        const floatv keep = OWN(gate)(TOTAL(FORGET_GATE));
        if (!RESETS_FIRST)
            sums[CANDIDATE] *= OWN(gate)(TOTAL(RESET_GATE));
        *hidden = (1.0f - keep) * OWN(candidate)(TOTAL(CANDIDATE)) + keep * *hidden;
#else
        *hidden = OWN(candidate)(TOTAL(0));
#endif
    }
#undef TOTAL
    STORE_UNITS(0, row, LINE_AT(step), within ? *hidden : (floatv)(0.0f));
}

INLINE void OWN(end)(PARAMETERS, PLACE, floatv hidden, floatv cell) {
    const bool any = !HAS_IN4 || LENGTH > 0;
    STORE_UNITS(1, row, STATE_AT, any ? hidden : (floatv)(0.0f));
#if GATES == 4
    STORE_UNITS(2, row, STATE_AT, any ? cell : (floatv)(0.0f));
#endif
}

#if HAS_IN5

STAGE {
    FOR_EACH_ELEMENT (row, i, SEQUENCES * VECTORS) {
        const int sequence = i / VECTORS, direction = 0, unit = i % VECTORS * VECTOR;
        floatv hidden, cell, sums[GATES];
        UNROLLED (gate, GATES)
            sums[gate] = LOAD_UNITS(5, row, sequence * GATES + gate);
        OWN(begin)(ARGUMENTS, HERE, &hidden, &cell);
        OWN(update)(ARGUMENTS, HERE, 0, sums, &hidden, &cell);
        OWN(end)(ARGUMENTS, HERE, hidden, cell);
    }
}

#else

// Each has a vector for every cell of a job. A GRU keeps its reset state among the CELLS.
#define HIDDENS ((local floatv *)SCRATCH)
#define CELLS (HIDDENS + LINES * VECTORS)
#define SUMS(share, gate) (CELLS + ((share)*GATES + (gate) + (GATES > 1)) * LINES * VECTORS)

INLINE floatv OWN(weights)(PARAMETERS, int row, int direction, int vector, int k, int gate) {
#if WEIGHT_LANES
    return ((global const floatv *)IN(
        1, 0))[PANELS ? ((direction * VECTORS + vector) * UNITS + k) * GATES + gate
                      : ((direction * UNITS + k) * GATES + gate) * VECTORS + vector];
#else
#define ONE_WEIGHT(index, lane) \
    IN(1, row) \
    [((direction * GATES + gate) * UNITS + min(vector * VECTOR + index, UNITS - 1)) * UNITS + k]
    return (floatv)(EACH_LANE(ONE_WEIGHT));
#undef ONE_WEIGHT
#endif
}

INLINE void OWN(multiply)(PARAMETERS, int first, int direction, local const floatv *state,
                          const int first_gate, const int gates) {
#define FOR_EACH_SUM(line, gate) \
    UNROLLED (line, LINES) \
        UNROLLED (gate, GATES) \
            if (gate >= first_gate && gate < first_gate + gates)
    for (int i = ITEM; i < SHARES * VECTORS; i += ITEMS) {
        const int vector = i % VECTORS, share = SHARES > 1 ? i / VECTORS : 0;
        floatv sums[SPLIT][LINES][GATES];
        UNROLLED (s, SPLIT)
            FOR_EACH_SUM(line, gate) sums[s][line][gate] = 0;
#pragma unroll 2
        for (int k = share * SPLIT; k < UNITS; k += SHARES * SPLIT)
            UNROLLED (s, SPLIT)
                if (UNITS % SPLIT == 0 || k + s < UNITS)
                    FOR_EACH_SUM(line, gate)
        sums[s][line][gate] +=
            ((local const float *)(state + line * VECTORS))[k + s] *
            OWN(weights)(ARGUMENTS, first / SEQUENCES, direction, vector, k + s, gate);
        FOR_EACH_SUM(line, gate) {
            UNROLLED (s, SPLIT - 1)
                sums[0][line][gate] += sums[s + 1][line][gate];
            SUMS(share, gate)[line * VECTORS + vector] = sums[0][line][gate];
        }
    }
#undef FOR_EACH_SUM
    SYNC();
}

INLINE floatv OWN(sum)(PARAMETERS, int i, int gate) {
    floatv sum = SUMS(0, gate)[i];
    for (int share = 1; share < SHARES; share++)
        sum += SUMS(share, gate)[i];
    return sum;
}

// Lines past the last sequence repeat it, up to `count`.
#define FOR_EACH_CELL(i, count) \
    for (int i = ITEM, row, sequence, unit; row = min(first + i / VECTORS, all - 1) / SEQUENCES, \
             sequence = min(first + i / VECTORS, all - 1) % SEQUENCES, \
             unit = i % VECTORS * VECTOR, i < (count)*VECTORS; \
         i += ITEMS)

STAGE {
    const int all = ROWS * SEQUENCES;
    for (int job = PART; job < CEIL_DIV(all, LINES) * DIRECTIONS; job += PARTS) {
        const int direction = job % DIRECTIONS, first = job / DIRECTIONS * LINES;
        const int lines = LINES == 1 ? 1 : min(LINES, all - first);
        FOR_EACH_CELL(i, LINES) {
            floatv hidden, cell;
            OWN(begin)(ARGUMENTS, HERE, &hidden, &cell);
            HIDDENS[i] = hidden;
            if (GATES > 1)
                CELLS[i] = cell;
        }
        SYNC();
        for (int done = 0; done < STEPS; done++) {
            const int step = direction || BACKWARDS ? STEPS - 1 - done : done;
            OWN(multiply)(ARGUMENTS, first, direction, HIDDENS, 0, GATES - RESETS_FIRST);
#if RESETS_FIRST
            FOR_EACH_CELL(i, lines)
            CELLS[i] =
                HIDDENS[i] * OWN(gate)(LOAD_UNITS(0, row, LINE_AT(step) * GATES + RESET_GATE) +
                                       (OWN(sum)(ARGUMENTS, i, RESET_GATE) +
                                        OWN(bias)(ARGUMENTS, HERE, RESET_GATE)));
            SYNC();
            OWN(multiply)(ARGUMENTS, first, direction, CELLS, CANDIDATE, 1);
#endif
            FOR_EACH_CELL(i, lines) {
                floatv hidden = HIDDENS[i], cell = GATES == 4 ? CELLS[i] : hidden, sums[GATES];
                UNROLLED (gate, GATES)
                    sums[gate] = OWN(sum)(ARGUMENTS, i, gate);
                OWN(update)(ARGUMENTS, HERE, step, sums, &hidden, &cell);
                HIDDENS[i] = hidden;
                if (GATES == 4)
                    CELLS[i] = cell;
            }
            SYNC();
        }
        REJOIN();
        FOR_EACH_CELL(i, lines)
        OWN(end)(ARGUMENTS, HERE, HIDDENS[i], GATES == 4 ? CELLS[i] : HIDDENS[i]);
        SYNC();
    }
    REJOIN();
}

#undef HIDDENS
#undef CELLS
#undef SUMS
#undef FOR_EACH_CELL
#endif

#undef VECTORS
#undef LANES
#undef LOAD_UNITS
#undef STORE_UNITS
#undef CLIPPED
#undef LINE_AT
#undef STATE_AT
#undef PLACE
#undef HERE
#undef LENGTH
#undef PEEK
