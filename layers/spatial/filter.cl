// The weight of a tap at distance d >= 0, for the linear filter (reach 1) or the cubic one (2).
INLINE float nn_filter(int reach, float a, float d) {
    return d >= reach   ? 0
           : reach == 1 ? 1 - d
           : d <= 1     ? (d - 1) * (((a + 2) * d - 1) * d - 1)
                        : a * (d - 1) * (d - 2) * (d - 2);
}
