/* The settings of `resize`, which its ONNX mapping and the layout rewrite share. */
#ifndef NN_LAYERS_SPATIAL_RESIZE_H
#define NN_LAYERS_SPATIAL_RESIZE_H

#include "nninfer/layer.h"

enum { RESIZE_X, RESIZE_ROI };

enum {
    RESIZE_SIZE,
    RESIZE_SCALE,
    RESIZE_DIVISOR,
    RESIZE_MODE,
    RESIZE_COORDINATES,
    RESIZE_ROUNDING,
    RESIZE_CUBIC_A,
    RESIZE_EXCLUDE_OUTSIDE,
    RESIZE_ANTIALIAS,
    RESIZE_FILL,
    RESIZE_SETTINGS
};

/* A mode's number is also how far its filter reaches. */
enum { MODE_NEAREST, MODE_LINEAR, MODE_CUBIC };
extern const char *const resize_modes[];

enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL_FOR_NN,
    TF_CROP_AND_RESIZE
};

enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, ROUND_FLOOR, ROUND_CEIL };

#define RESIZE_LIMIT (1 << 30)

/* The weight of a tap at `distance`, for the linear and the cubic mode. */
double resize_filter(int mode, double cubic_a, double distance);

extern const nninfer_layer_type resize_type;

#endif
