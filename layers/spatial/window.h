/* A window that slides over an image: the geometry that convolution and pooling share. */
#ifndef NN_LAYERS_SPATIAL_WINDOW_H
#define NN_LAYERS_SPATIAL_WINDOW_H

#include "layers/common/sizes.h"

/* The first settings of every such type. */
enum {
    WINDOW_KERNEL,
    WINDOW_STRIDE,
    WINDOW_PADDING,
    WINDOW_DILATION,
    WINDOW_AUTO_PAD,
    WINDOW_LAYOUT,
    WINDOW_SETTINGS
};
enum { AUTO_PAD_NONE, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER };
enum { CHANNELS_FIRST, CHANNELS_LAST };
enum { POOL_CEIL_MODE = WINDOW_SETTINGS, POOL_COUNT_INCLUDE_PAD };

enum { POOL_DIVISOR = POOL_COUNT_INCLUDE_PAD + 1, POOL_SETTINGS };

#define WINDOW_LIMIT (1 << 30)
#define WINDOW_AXES 3

extern const char *const window_auto_pads[], *const window_layouts[];

/* clang-format off */
#define WINDOW_LAYOUT_ROW \
    {"layout", NNINFER_ATTRIBUTE_CHOICE, \
     "where the channels are: before the other axes as in PyTorch, or after as in Keras", \
     .choices = window_layouts}
#define WINDOW_ATTRIBUTES(default_stride) \
    {"kernel_size", NNINFER_ATTRIBUTE_INTS, "the window's size: one number, or one for each axis", \
     .required = true, .min = 1, .max = WINDOW_LIMIT}, \
    {"stride", NNINFER_ATTRIBUTE_INTS, "the step between windows; by default " default_stride, \
     .min = 1, .max = WINDOW_LIMIT}, \
    {"padding", NNINFER_ATTRIBUTE_INTS, \
     "one number, one for each axis, or each axis's start and then each one's end", \
     .max = WINDOW_LIMIT}, \
    {"dilation", NNINFER_ATTRIBUTE_INTS, "the step between a window's taps; by default 1", \
     .min = 1, .max = WINDOW_LIMIT}, \
    {"auto_pad", NNINFER_ATTRIBUTE_CHOICE, \
     "pads so that the output's size is the input's over the stride; same_upper is Keras's `same`", \
     .choices = window_auto_pads}, \
    WINDOW_LAYOUT_ROW
/* clang-format on */

typedef struct {
    int64_t size, outputs, taps, stride, dilation;
    int64_t before, after; /* padding */
    nninfer_size open_size, open_outputs;
    int auto_pad;
} window_axis;

typedef struct {
    int axes; /* 1 to 3. Those that are left out, from the depth on, have one position */
    bool channels_last;
    int64_t images, channels; /* every axis before the image's counts images */
    window_axis depth, height, width;
} window;

/* 1 to 3 for a convolution or pooling node; 0 for any other, and for NULL. */
int window_axes(const nninfer_node *node);

/* The number in a type's name, such as conv2d; 0 if it has none. */
int window_axes_named(const char *type);

/* What the settings alone say of one of `axes`. */
window_axis window_axis_in(const nninfer_setting *settings, int axes, int index, bool pools);

static inline int64_t window_span(const window_axis *axis) {
    return (axis->taps - 1) * axis->dilation + 1;
}

/* Checks the input's type and rank, and the settings' lengths. */
nninfer_status window_check(const nninfer_node *node, int axes);

/* Checks the input and the settings, and sets the output's shape but for its channels. */
nninfer_status window_infer(const nninfer_node *node, nninfer_shape *shape);

window window_of(const nninfer_node *node);
int window_channel_axis(const nninfer_node *node);
int window_pass_axis(const nninfer_node *node, size_t input, int axis);
bool window_bounds_axis(const nninfer_node *node, size_t input, int axis);
bool window_infer_sizes(const nninfer_node *node, size_t output, nninfer_size *sizes);

static inline int64_t window_taps(const window *w) {
    return w->depth.taps * w->height.taps * w->width.taps;
}

static inline int64_t window_pixels(const window *w) {
    return w->depth.size * w->height.size * w->width.size;
}

static inline int64_t window_outputs(const window *w) {
    return w->depth.outputs * w->height.outputs * w->width.outputs;
}

/* A line is one position of the window on one image. */
static inline int64_t window_lines(const window *w) { return w->images * window_outputs(w); }

/* ---- For references, in either layout ---- */

typedef struct {
    bool inside, inside_padding; /* the second includes the first */
    int64_t first, step;         /* of its channels in the input, if it is inside */
    int64_t pixel;               /* within its image */
} window_tap;

window_tap window_tap_at(const window *w, int64_t line, int64_t tap);
int64_t window_output_at(const window *w, int64_t line, int64_t channel, int64_t channels);

/* ---- For stages, with the channels last ---- */

/* Defines TAPS, and for unsigned arguments: TAP_INSIDE(line, tap), TAP_INSIDE_PADDING(line, tap)
 * and TAP_AT(line, tap), the offset of the tap's first channel. */
void window_define(const window *w, nninfer_macros *macros);

/* Plans a stage that loops with FOR_EACH_ELEMENT over `pieces` of each line of the output, and for
 * each of them reads `reads` vectors a tap. */
void window_plan_pieces(const window *w, int64_t pieces, int64_t reads, const nninfer_tile *tile,
                        nninfer_stage_plan *plan);

/* For samples: `x` as an image with the channels last, and a window that suits it. `settings` has
 * room for the window's. */
const nninfer_value *window_sample(nninfer_graph *graph, const nninfer_value *x, int axes,
                                   nninfer_setting *settings);

#endif
