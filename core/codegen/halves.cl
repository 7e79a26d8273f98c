// Halves are kept as their bits, since computing with them would need an extension.

INLINE float widen_one(ushort bits) { return vload_half(0, (const half *)&bits); }

INLINE floatv widen(ushortv bits) { return PASTE(vload_half, VECTOR)(0, (const half *)&bits); }

INLINE ushortv narrow(floatv value) {
#ifdef NARROW
    return NARROW(value);
#else
    ushortv bits;
    PASTE(vstore_half, VECTOR)(value, 0, (half *)&bits);
    return bits;
#endif
}
