/* The discrete Fourier transform, as matrix products. */
#ifndef NN_LAYERS_SIGNAL_FOURIER_H
#define NN_LAYERS_SIGNAL_FOURIER_H

#include "nninfer/layer.h"

typedef struct {
    int64_t length;
    bool inverse;
    bool onesided; /* the spectrum has length / 2 + 1 bins, and the signal is real */
} fourier;

/* `x` is [..., positions, 1 or 2], and is cut or padded with zeros to what the transform takes. */
const nninfer_value *fourier_add(nninfer_graph *graph, const nninfer_value *x, fourier transform);

#endif
