// A line of the output is one bin of a region. It pools a grid of samples, each of which is
// interpolated from four pixels.

// A bin's start, length and samples along one axis.
INLINE float3 OWN(bin)(float low, float high, int bins, int index) {
#pragma OPENCL FP_CONTRACT OFF
    const float shift = ATTR_ALIGNED ? 0.5f : 0, start = low * ATTR_SPATIAL_SCALE - shift;
    const float extent = high * ATTR_SPATIAL_SCALE - shift - start;
    const float length =
        nn_divide((floatv)(ATTR_ALIGNED ? extent : fmax(extent, 1.0f)), (floatv)((float)bins)).s0;
    return (float3)(start + index * length, length,
                    ATTR_SAMPLING_RATIO ? ATTR_SAMPLING_RATIO : ceil(length));
}

// Returns the weights of a sample's two neighbours, which are 0 if it is far outside.
INLINE float2 OWN(neighbours)(float3 bin, int sample, int size, int2 *at) {
#pragma OPENCL FP_CONTRACT OFF
    const float place = bin.x + nn_divide((floatv)((sample + 0.5f) * bin.y), (floatv)(bin.z)).s0;
    const float kept = fmin(fmax(place, 0.0f), size - 1.0f), rest = kept - floor(kept);
    *at = min((int)kept + (int2)(0, 1), (int2)(size - 1));
    return place >= -1 && place <= size ? (float2)(1 - rest, rest) : (float2)0;
}

#define LINE_VECTORS CEIL_DIV(OUT_WIDTH, VECTOR)

STAGE {
    FOR_EACH_ELEMENT (row, used, USED_LINES * LINE_VECTORS) {
        const int index = SKIP_PADDING(used, LINE_VECTORS), line = index / LINE_VECTORS;
        const int column = index % LINE_VECTORS * VECTOR, lanes = LANES_LEFT(OUT_WIDTH, column);
        const int region = line / ATTR_OUTPUT_WIDTH / ATTR_OUTPUT_HEIGHT;
        const float4 box = vload4(region, IN(1, row));
        const float3 down = OWN(bin)(box.y, box.w, ATTR_OUTPUT_HEIGHT,
                                     line / ATTR_OUTPUT_WIDTH % ATTR_OUTPUT_HEIGHT);
        const float3 across = OWN(bin)(box.x, box.z, ATTR_OUTPUT_WIDTH, line % ATTR_OUTPUT_WIDTH);
        const IN2_TYPE image = IN(2, row)[region];
        const bool valid =
            image >= 0 && image < IMAGES && down.z <= MAX_SAMPLES && across.z <= MAX_SAMPLES;
        if (!valid)
            FAULT();
        const int rows = valid ? fmax(down.z, 0.0f) : 0, columns = valid ? fmax(across.z, 0.0f) : 0;
        floatv result = ATTR_MODE && rows * columns > 0 ? -INFINITY : 0;
        for (int i = 0; i < rows; i++) {
            int2 y, x;
            const float2 high = OWN(neighbours)(down, i, HEIGHT, &y);
            floatv sum = 0;
            for (int j = 0; j < columns; j++) {
                const float2 wide = OWN(neighbours)(across, j, WIDTH, &x);
                UNROLLED (k, 4) {
                    const int at = (int)image * IMAGE_STRIDE + (k / 2 ? y.y : y.x) * PITCH +
                                   (k % 2 ? x.y : x.x) * OUT_WIDTH + column;
                    const floatv term = (k / 2 ? high.y : high.x) * (k % 2 ? wide.y : wide.x) *
                                        LOAD_VECTOR(0, row, at, lanes);
                    if (ATTR_MODE)
                        result = term > result || term != term ? term : result;
                    sum += term;
                }
            }
            if (!ATTR_MODE)
                result += sum / (float)max(rows * columns, 1);
        }
        STORE_VECTOR(row, line * OUT_WIDTH + column, result, lanes);
    }
}

#undef LINE_VECTORS
