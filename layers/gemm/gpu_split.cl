// A GEMM with too few sums to give every item a block of its own. A group takes
// BLOCK_LINES lines by one panel, and SPLIT teams of items each sum all of that over a share of the
// inputs. They then add their shares in local memory. Operands come straight from global memory, or
// else through local memory, a CHUNK of inputs at a time.

#define ACROSS (PANEL / 4 / ITEM_VECTORS)
#define TEAM (ACROSS * DOWN)
#define SPLIT (ITEMS / TEAM)
#define BLOCK_LINES (DOWN * ITEM_LINES)
#define QUADS CEIL_DIV(K, 4)
#ifdef CHUNK
// Pairs of items share their weights and alternate items their lines: see gpu_gemm.cl.
#define NEAR 1
#define LINE_IN(member) ((member) / (2 * ACROSS) * 2 + (member) % 2)
#define COLUMN_IN(member) ((member) / 2 % ACROSS)
#else
// Neighbouring items belong to NEAR teams, so that together they read a run of a line's inputs.
// The weights of four neighbouring quads of inputs are interleaved, which makes those a run too.
#define NEAR (SPLIT < 4 ? SPLIT : 4)
#define LINE_IN(member) ((member) / ACROSS)
#define COLUMN_IN(member) ((member) % ACROSS)
#endif
// The gaps keep both the writers and the readers of shares in different banks.
#define SHARE(sum, team, member) \
    ((local float4 *)SCRATCH)[((sum)*NEAR + (team) % NEAR) * (ITEMS / NEAR + 8 / NEAR) + \
                              (team) / NEAR * TEAM + (member)]

INLINE void OWN(add)(float4 sums[ITEM_LINES][ITEM_VECTORS], const float4 x[ITEM_LINES],
                     weightv w[4][ITEM_VECTORS]) {
    UNROLLED (v, ITEM_VECTORS) {
        const float4 w0 = WEIGHTS(w[0][v]), w1 = WEIGHTS(w[1][v]);
        const float4 w2 = WEIGHTS(w[2][v]), w3 = WEIGHTS(w[3][v]);
        UNROLLED (m, ITEM_LINES) {
            sums[m][v] += x[m].s0 * w0, sums[m][v] += x[m].s1 * w1;
            sums[m][v] += x[m].s2 * w2, sums[m][v] += x[m].s3 * w3;
        }
    }
}

#ifdef CHUNK
#define TEAM_QUADS (CHUNK / 4 / SPLIT)
#define X_VECTORS (BLOCK_LINES * CHUNK / 4)
#define W_VECTORS (CHUNK * PANEL / 4)
#define X_LOADS CEIL_DIV(X_VECTORS, ITEMS)
#define W_LOADS CEIL_DIV(W_VECTORS, ITEMS)
#define IN_RANGE(i, count) ((i + 1) * ITEMS <= (count) || i * ITEMS + ITEM < (count))
#define X_LINE(i) ((int)((uint)ITEM / (CHUNK / 4)) + i * (4 * ITEMS / CHUNK))
#define X_QUAD ((int)((uint)ITEM % (CHUNK / 4)))
// A line takes an odd number of vectors, which keeps neighbours in different banks.
#define W_IN(turn) \
    ((local weightv *)(SCRATCH + (turn) * (4 * W_VECTORS + BLOCK_LINES * (CHUNK + 4))))
#define X_IN(turn, line) ((local float4 *)W_IN(turn) + W_VECTORS + (line) * (CHUNK / 4 + 1))

typedef struct {
    float4 x[X_LOADS];
    weightv w[W_LOADS];
} OWN(piece);

INLINE void OWN(fetch)(PARAMETERS, int first_line, int panel, int chunk, OWN(piece) * piece) {
    global const weightv *w =
        (global const weightv *)IN(1, 0) + panel * (DEPTH * PANEL / 4) + chunk * W_VECTORS + ITEM;
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            piece->w[i] = w[i * ITEMS];
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS)) {
            const uint line = min(first_line + X_LINE(i), ROWS * M - 1);
            piece->x[i] = OPERAND_VECTOR(line, chunk * CHUNK + 4 * X_QUAD, panel * PANEL);
        }
}

// Puts a chunk in local memory, and asks for the one that takes its place in the registers.
INLINE void OWN(share)(PARAMETERS, int first_line, int panel, int chunk, int turn,
                       OWN(piece) * piece) {
    UNROLLED (i, W_LOADS)
        if (IN_RANGE(i, W_VECTORS))
            (W_IN(turn) + ITEM)[i * ITEMS] = piece->w[i];
    UNROLLED (i, X_LOADS)
        if (IN_RANGE(i, X_VECTORS))
            X_IN(turn, X_LINE(i))[X_QUAD] = piece->x[i];
    if (chunk + AHEAD < DEPTH / CHUNK)
        OWN(fetch)(ARGUMENTS, first_line, panel, chunk + AHEAD, piece);
    SYNC();
}

INLINE void OWN(read)(PARAMETERS, int turn, int quad, int line, int column, float4 x[ITEM_LINES],
                      weightv w[4][ITEM_VECTORS]) {
    UNROLLED (m, ITEM_LINES)
        x[m] = X_IN(turn, line + m * DOWN)[quad];
    UNROLLED (k, 4)
        UNROLLED (v, ITEM_VECTORS)
            w[k][v] = (W_IN(turn) + quad * PANEL + column)[k * (PANEL / 4) + v * ACROSS];
}

// Each quad is read while the one before it is used, even if a barrier lies between them.
INLINE void OWN(sum)(PARAMETERS, int first_line, int panel, int team, int line, int column,
                     float4 sums[ITEM_LINES][ITEM_VECTORS]) {
    float4 x[2][ITEM_LINES];
    weightv w[2][4][ITEM_VECTORS];
    OWN(piece) pieces[AHEAD];
    UNROLLED (chunk, AHEAD)
        OWN(fetch)(ARGUMENTS, first_line, panel, chunk, pieces + chunk);
    OWN(share)(ARGUMENTS, first_line, panel, 0, 0, pieces);
    OWN(read)(ARGUMENTS, 0, team, line, column, x[0], w[0]);
    // The zero hides the count. NVIDIA's compiler loses the pragma here, and fetching the unrolled
    // code would take twice as long as running it.
#pragma unroll 1
    for (int chunk = 0; chunk < DEPTH / CHUNK + (int)get_group_id(1); chunk += 2) {
#define STEP(ahead) \
    UNROLLED (i, TEAM_QUADS - 1) { \
        NEXT(ahead - 1, i + 1, ((ahead - 1) * TEAM_QUADS + i) % 2); \
    } \
    OWN(share)(ARGUMENTS, first_line, panel, chunk + ahead, ahead % 2, pieces + ahead % AHEAD); \
    NEXT(ahead % 2, 0, (ahead * TEAM_QUADS - 1) % 2)
#define NEXT(turn, quad, set) \
    OWN(read)(ARGUMENTS, turn, team + (quad)*SPLIT, line, column, x[1 - set], w[1 - set]); \
    OWN(add)(sums, x[set], w[set])
        STEP(1);
        STEP(2);
        REJOIN();
    }
    SYNC();
}
#undef TEAM_QUADS
#undef X_VECTORS
#undef W_VECTORS
#undef X_LOADS
#undef W_LOADS
#undef IN_RANGE
#undef X_LINE
#undef X_QUAD
#undef W_IN
#undef X_IN
#undef STEP
#undef NEXT
#else
INLINE void OWN(fetch)(PARAMETERS, int first_line, int panel, int column, int quad,
                       float4 x[ITEM_LINES], weightv w[4][ITEM_VECTORS]) {
    global const weightv *own = (global const weightv *)IN(1, 0) + panel * (DEPTH * PANEL / 4) +
                                (quad & ~3) * PANEL + (quad & 3) + column * 4;
    UNROLLED (k, 4)
        UNROLLED (v, ITEM_VECTORS)
            w[k][v] = own[k * PANEL + v * ACROSS * 4];
    UNROLLED (m, ITEM_LINES) {
        const uint line = min(first_line + m * DOWN, ROWS * M - 1);
        x[m] = OPERAND_VECTOR(line, 4 * quad, panel * PANEL);
    }
}

INLINE void OWN(sum)(PARAMETERS, int first_line, int panel, int team, int line, int column,
                     float4 sums[ITEM_LINES][ITEM_VECTORS]) {
    float4 x[2][ITEM_LINES];
    weightv w[2][4][ITEM_VECTORS];
#define FETCH(quad, set) \
    OWN(fetch)(ARGUMENTS, first_line + line, panel, column, quad, x[set], w[set])
#if AHEAD
    // Two sets of operands take turns: one is on its way while the other is used.
    FETCH(min((int)team, QUADS - 1), 0);
    int quad = team;
#pragma unroll 1
    for (; quad + SPLIT < QUADS; quad += 2 * SPLIT) {
        FETCH(quad + SPLIT, 1);
        OWN(add)(sums, x[0], w[0]);
        FETCH(min(quad + 2 * SPLIT, QUADS - 1), 0);
        OWN(add)(sums, x[1], w[1]);
    }
    if (QUADS % (2 * SPLIT) && quad < QUADS)
        OWN(add)(sums, x[0], w[0]);
#else
#pragma unroll 1
    for (int quad = team; quad < QUADS; quad += SPLIT) {
        FETCH(quad, 0);
        OWN(add)(sums, x[0], w[0]);
    }
#endif
#undef FETCH
}
#endif

// The shares are joined in rounds, each of ROUND_LINES of an item's lines. In one, an item joins
// so many vectors.
#define ROUNDS CEIL_DIV(ITEM_LINES, ROUND_LINES)
#define JOINS CEIL_DIV(ROUND_LINES *ITEM_VECTORS, SPLIT)
#define PLACE_OF(round, turn) \
    const int sum = (uint)ITEM / TEAM + (turn)*SPLIT, member = (uint)ITEM % TEAM; \
    const int own_line = (round)*ROUND_LINES + sum / ITEM_VECTORS; \
    const uint line = first_line + own_line * DOWN + LINE_IN(member); \
    const int unit = panel * PANEL + (sum % ITEM_VECTORS * ACROSS + COLUMN_IN(member)) * 4

typedef struct {
    float4 bias;
    FETCHED rest;
} OWN(addends);

INLINE void OWN(fetch_addends)(PARAMETERS, int first_line, int panel, int round, int turn,
                               OWN(addends) * addends) {
    PLACE_OF(round, turn);
    const uint some_line = min(line, (uint)ROWS * M - 1);
    const int some_unit = min(unit, (N - 1) / 4 * 4);
    FETCH_FOR(some_line / M, some_line % M * N + some_unit, LANES_LEFT(N, some_unit),
              &addends->rest);
#if HAS_IN2
    addends->bias = *(global const float4 *)(IN(2, 0) + unit);
#else
    addends->bias = 0;
#endif
}

INLINE void OWN(join)(PARAMETERS, int first_line, int panel, int round, int turn,
                      const OWN(addends) * addends) {
    PLACE_OF(round, turn);
    if (sum < ROUND_LINES * ITEM_VECTORS && own_line < ITEM_LINES && line < ROWS * M &&
        (N % PANEL == 0 || unit < N)) {
        float4 total = 0;
#pragma unroll 4
        for (int team = 0; team < SPLIT; team += NEAR)
            UNROLLED (k, NEAR)
                total += SHARE(sum, k, team / NEAR * TEAM + member);
        STORE_FETCHED(line / M, line % M * N + unit, total + addends->bias, LANES_LEFT(N, unit),
                      &addends->rest);
    }
}

STAGE {
    const uint member = (uint)ITEM / NEAR % TEAM;
    const uint team = (uint)ITEM / (NEAR * TEAM) * NEAR + (uint)ITEM % NEAR;
    const int panel = (uint)PART % PANELS, first_line = (uint)PART / PANELS * BLOCK_LINES;
    if (ONLY_PADDING(PANELS))
        return;
    float4 sums[ITEM_LINES][ITEM_VECTORS];
    UNROLLED (m, ITEM_LINES)
        UNROLLED (v, ITEM_VECTORS)
            sums[m][v] = 0;
    OWN(sum)(ARGUMENTS, first_line, panel, team, LINE_IN(member), COLUMN_IN(member), sums);

    OWN(addends) addends[ROUNDS * JOINS];
    UNROLLED (i, ROUNDS * JOINS)
        OWN(fetch_addends)(ARGUMENTS, first_line, panel, i / JOINS, i % JOINS, addends + i);
    UNROLLED (round, ROUNDS) {
        if (round)
            SYNC();
        UNROLLED (m, ROUND_LINES)
            UNROLLED (v, ITEM_VECTORS)
                if (round * ROUND_LINES + m < ITEM_LINES)
                    SHARE(m * ITEM_VECTORS + v, team, member) = sums[round * ROUND_LINES + m][v];
        SYNC();
        UNROLLED (turn, JOINS)
            OWN(join)(ARGUMENTS, first_line, panel, round, turn, addends + round * JOINS + turn);
    }
}

#undef ACROSS
#undef TEAM
#undef SPLIT
#undef BLOCK_LINES
#undef QUADS
#undef NEAR
#undef LINE_IN
#undef COLUMN_IN
#undef SHARE
#undef ROUNDS
#undef JOINS
#undef PLACE_OF
