/* The plugin interface: all that a layer type needs, built in or not. See docs/writing-a-layer.md.
 *
 * A layer type is one constant descriptor. It never calls OpenCL and keeps no state, so its
 * functions may run on any thread. On the device it takes one of three forms:
 *   a view   gives its input a new shape, and costs nothing;
 *   a map    is an expression over broadcast elements, folded into its producer's store;
 *   a stage  is OpenCL C in which a work-group computes a tile of rows. Core chains stages into
 *            one kernel, or gives one a dispatch of its own and spreads it over many groups. */
#ifndef NNINFER_LAYER_H
#define NNINFER_LAYER_H

#include "nninfer/graph.h"
#include "nninfer/onnx.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Operands and attributes: tables that end with a NULL name ---- */

enum {
    NNINFER_WEIGHT = 1,   /* a constant, which a model file finds as LAYER.NAME in its weights */
    NNINFER_OPTIONAL = 2, /* may be left out */
    NNINFER_REPEATED = 4, /* the last operand, given once or more */
    NNINFER_HALVED = 8    /* a weight that stages pack as half under f16; core checks its range */
};

typedef struct nninfer_operand {
    const char *name;
    unsigned flags;
    const char *help;
} nninfer_operand;

typedef enum nninfer_attribute_kind {
    NNINFER_ATTRIBUTE_FLOAT = 0,
    NNINFER_ATTRIBUTE_INT,
    NNINFER_ATTRIBUTE_BOOL,
    NNINFER_ATTRIBUTE_CHOICE,
    NNINFER_ATTRIBUTE_INTS /* empty by default */
} nninfer_attribute_kind;

typedef struct nninfer_attribute {
    const char *name;
    nninfer_attribute_kind kind;
    const char *help;
    bool required;
    double preset;              /* the value when none is given */
    double min, max;            /* inclusive; no limits when both are 0 */
    const char *const *choices; /* NULL-terminated */
} nninfer_attribute;

/* ---- Maps ---- */

typedef struct nninfer_map {
    /* OpenCL C over the operands and attributes, by name. Where operands and result are all
     * float32 the operands are vectors (`floatv`); otherwise they are scalars of their own types.
     */
    const char *expression;
    const char *(*choose_expression)(const nninfer_node *node); /* instead, where it varies */
    const char *library; /* functions that it calls; a kernel gets each distinct text once */
    double operations;   /* instructions for one element; 0 means 1 */
    /* The reference, for one element of each operand. */
    double (*evaluate)(const nninfer_node *node, const double *x);
    /* Used when no operand is float32. Without it, the map takes float32 alone. */
    int64_t (*evaluate_integers)(const nninfer_node *node, const int64_t *x);
    bool associative; /* takes more than two inputs, as a chain from the left */
    bool often_zero;  /* about half of its results are exactly 0, which a consumer may exploit */
    bool rectifies;   /* it is max(x, 0), which tensor cores' rounding does for nothing */
} nninfer_map;

/* ---- Stages ---- */

/* What a stage may know of the device. */
typedef struct nninfer_target {
    bool cooperative;     /* a GPU: items work together. Otherwise a group is one item */
    int vector;           /* lanes in a `floatv` */
    int vector_registers; /* that one item can keep busy */
    int compute_units;
    int64_t local_bytes;
    nninfer_precision precision;
    /* The OpenCL C that reaches tensor cores, which kernels then start with; else NULL. */
    const char *matrix_unit;
    const char *warpgroup_unit; /* likewise, for Hopper's larger products */
} nninfer_target;

/* The work-group that core offers a stage. */
typedef struct nninfer_tile {
    const nninfer_target *target;
    int64_t rows;       /* that a group takes; the last group may get fewer */
    int64_t tiles;      /* how many such tiles a dispatch is expected to have */
    int items;          /* in a group: a power of two */
    bool alone;         /* the stage has the dispatch to itself, and may split a tile into parts */
    bool input_on_chip; /* input 0 is in local memory */
    bool input_half;    /* input 0 is stored as half: see `takes_half` */
    bool resident;      /* the group serves many calls, so what HOLD loads costs them nothing */
} nninfer_tile;

#define NNINFER_MAX_KNOBS 16
#define NNINFER_MAX_PACKED 4

/* A stage's answer to that offer. Core zeroes it first. Costs are for one group. */
typedef struct nninfer_stage_plan {
    int64_t knobs[NNINFER_MAX_KNOBS]; /* the stage's own choices; macros in its source */
    int64_t parts;                    /* groups that share one tile; 0 means 1 */
    int64_t scratch_floats;           /* of local memory */
    bool in_place; /* its output may overwrite input 0 and scratch: see IN_PLACE in the docs */
    bool prefers_transposed; /* input 0, if on the chip, by element and then row: see IN0_TRANSPOSED
                              */
    bool holds_scratch; /* it fills scratch once, for many tiles, and then only reads: see HOLD */
    /* Not 0 if the stage can take input 0 from registers, or leave its result there. Core grants
     * that between neighbours whose numbers are equal: see REGISTERS in the docs. */
    int64_t input_registers, output_registers;
    /* For a constant input that `pack` lays out: its size on the device. */
    int64_t packed_bytes[NNINFER_MAX_PACKED];
    double operations; /* instructions, over all items; on a CPU a vector operation is one */
    double bytes;      /* read from global memory */
    double waits;      /* reads of global memory that an item must wait for, one after another */
    double barriers;
    double skipped_bytes; /* of its weights, that no group is expected to read */
    int registers;        /* floats that one item keeps live, if many */
    int64_t held_vectors; /* that an item loads as the kernel starts, and keeps: see HOLD */
} nninfer_stage_plan;

/* Collects the macros that a stage's source needs. */
typedef struct nninfer_macros nninfer_macros;

typedef enum nninfer_unit {
    NNINFER_ANY_UNIT = 0,
    NNINFER_MATRIX_UNIT,
    NNINFER_WARPGROUP_UNIT
} nninfer_unit;

typedef struct nninfer_stage {
    const char *name;
    const char *source;  /* OpenCL C that defines `STAGE { ... }` */
    const char *library; /* functions that it calls; a kernel gets each distinct text once */
    const char *knobs[NNINFER_MAX_KNOBS]; /* the names of the plan's knobs */
    int variants;                         /* ways to set them, for planner and tuner; 0 means 1 */
    /* Returns NULL, or the reason why this variant cannot run so. */
    const char *(*plan)(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *plan);
    /* Optional. */
    void (*define)(const nninfer_node *node, const nninfer_stage_plan *plan,
                   nninfer_macros *macros);
    /* Fills all of packed_bytes[input]. The layout follows from that size and `layout_knobs`. */
    void (*pack)(const nninfer_node *node, const nninfer_stage_plan *plan, size_t input,
                 void *packed);
    unsigned
        layout_knobs;  /* a bit for each knob that `pack` reads; plans that agree share weights */
    nninfer_unit unit; /* it is offered only to targets that have this */
    const char *fault; /* the error, if the source calls FAULT() on bad data */
} nninfer_stage;

/* `name` may have parameters, as in "OFFSET(i)". Never pass text that a model's author wrote. */
NNINFER_API void nninfer_define(nninfer_macros *macros, const char *name, const char *format, ...)
    NNINFER_PRINTF(3, 4);
NNINFER_API void nninfer_define_int(nninfer_macros *macros, const char *name, int64_t value);

/* Defines `name(i)`: the sum, over the axes of `shape`, of element i's position times `strides`. */
NNINFER_API void nninfer_define_offset(nninfer_macros *macros, const char *name,
                                       const nninfer_shape *shape, const int64_t *strides);

/* For a type with `bounds_axis`. The first defines `name` as the size of an axis without its
 * padding, and returns whether that is known only at run time. The second defines `name(i)`:
 * whether element i of the value is no padding. */
NNINFER_API bool nninfer_define_size(nninfer_macros *macros, const char *name,
                                     const nninfer_value *value, int axis);
NNINFER_API void nninfer_define_inside(nninfer_macros *macros, const char *name,
                                       const nninfer_value *value);

/* Plans a stage that loops with FOR_EACH_ELEMENT over `elements` in each row, and for each of them
 * runs `operations` instructions and reads `reads` numbers. */
NNINFER_API void nninfer_plan_elements(const nninfer_tile *tile, int64_t elements,
                                       double operations, double reads, nninfer_stage_plan *plan);

/* ---- The descriptor ---- */

typedef struct nninfer_layer_type {
    size_t size; /* sizeof(nninfer_layer_type) */
    const char *name;
    const char *help;
    const nninfer_operand *operands;     /* default: one, named x */
    const nninfer_attribute *attributes; /* default: none */

    /* Checks the inputs and sets the output's type and shape. These start as input 0's (for a
     * map, with all shapes broadcast), and the function is optional where that is right. */
    nninfer_status (*infer)(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape);

    /* Exactly one of the three forms, or `compose`. */
    bool view;
    nninfer_map map;
    const nninfer_stage *const *stages; /* alternatives, NULL-terminated */
    /* For a type that is only a name for other nodes: adds them, and returns their output. */
    const nninfer_value *(*compose)(nninfer_graph *graph, const nninfer_node *node);

    /* For stages: one row in plain C, the oracle that they are tested against. */
    nninfer_status (*reference)(const nninfer_node *node, const void *const *inputs, void *output);

    /* Optional, and offered every node of every type once the graph is whole. Returns a cheaper
     * value to stand for the node's output, or NULL to leave it. */
    const nninfer_value *(*rewrite)(nninfer_graph *graph, const nninfer_node *node);

    /* It only reorders input 0, so if a rewrite bypasses it, its layer ends with that input. */
    bool only_moves;

    /* For the conformance tests: applies the type to `x`, float32 of rank 1 or 2. Default: `x`
     * as the first operand, and constants of its shape for the others. */
    const nninfer_value *(*sample)(nninfer_graph *graph, const nninfer_value *x);

    const nninfer_onnx_operator *onnx; /* the ONNX operators that it claims */

    /* For stages, so that an ONNX model's rows can be proved independent. An axis of an input
     * passes to an axis of the output if each position along the one is computed from the same
     * position along the other, and all in the same way. With neither field, no axis does. */
    bool last_axis_only; /* every axis of input 0 but the last passes to the same axis */
    int (*pass_axis)(const nninfer_node *node, size_t input, int axis); /* -1 if it does not */

    /* For stages, so that one kernel serves many lengths of an axis that does not pass. Such an
     * axis ends in padding of any contents. True if the stage, by nninfer_define_size, still
     * gives at the start of each axis of its output what it would give without the padding. */
    bool (*bounds_axis)(const nninfer_node *node, size_t input, int axis);

    /* Every stage reads input 0 through LOAD_VECTOR or REAL, so core may store it as half. The
     * reference is given floats all the same. */
    bool takes_half;
} nninfer_layer_type;

/* The types that are linked in. NULL past the end. */
NNINFER_API const nninfer_layer_type *nninfer_layer_type_at(size_t index);

/* A type's operands and attributes, with the defaults filled in. */
NNINFER_API const nninfer_operand *nninfer_operands_of(const nninfer_layer_type *type);
NNINFER_API const nninfer_attribute *nninfer_attributes_of(const nninfer_layer_type *type);

/* ---- Helpers ---- */

/* Sets the message that nninfer_error gives, and returns `status`. */
NNINFER_API nninfer_status nninfer_fail(nninfer_status status, const char *format, ...)
    NNINFER_PRINTF(2, 3);

/* A shape as "[2, 3]", for messages: nninfer_shape_text(&shape).text */
typedef struct nninfer_short_text {
    char text[24 * NNINFER_MAX_RANK];
} nninfer_short_text;
NNINFER_API nninfer_short_text nninfer_shape_text(const nninfer_shape *shape);

NNINFER_API bool nninfer_shape_equal(const nninfer_shape *a, const nninfer_shape *b);

/* The product of the sizes of axes `from` up to, but not including, `to`. */
NNINFER_API int64_t nninfer_shape_span(const nninfer_shape *shape, int from, int to);

/* Widens `shape` to hold `other` too, by NumPy's rules. False if they clash. */
NNINFER_API bool nninfer_shape_broadcast(nninfer_shape *shape, const nninfer_shape *other);

/* For each axis of `whole`, the stride of `part` once broadcast to it: 0 where it repeats. */
NNINFER_API void nninfer_broadcast_strides(const nninfer_shape *part, const nninfer_shape *whole,
                                           int64_t *strides);

/* What a macro from nninfer_define_offset computes. */
NNINFER_API int64_t nninfer_offset(const nninfer_shape *shape, const int64_t *strides,
                                   int64_t element);

/* Resolves an axis, which counts from the end when negative, or fails with a message. */
NNINFER_API nninfer_status nninfer_resolve_axis(const nninfer_shape *shape, int64_t axis,
                                                int *resolved);

/* Element access for any type. A real becomes an integer by truncating and saturating, NaN as 0. */
NNINFER_API double nninfer_get_real(nninfer_type type, const void *data, int64_t index);
NNINFER_API int64_t nninfer_get_integer(nninfer_type type, const void *data, int64_t index);
NNINFER_API void nninfer_set_real(nninfer_type type, void *data, int64_t index, double value);
NNINFER_API void nninfer_set_integer(nninfer_type type, void *data, int64_t index, int64_t value);

/* The bits of the nearest half for each value, ties to even. */
NNINFER_API void nninfer_to_halves(const float *values, size_t count, uint16_t *halves);

/* Whether a float32 constant has no infinity or NaN. Only the first call reads it. */
NNINFER_API bool nninfer_is_finite(const nninfer_value *constant);

static inline int64_t nninfer_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t nninfer_round_up(int64_t a, int64_t b) { return nninfer_ceil_div(a, b) * b; }
static inline int64_t nninfer_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t nninfer_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* The size of the last axis; 1 for a scalar. */
static inline int64_t nninfer_width(const nninfer_value *value) {
    return value->shape.rank ? value->shape.dims[value->shape.rank - 1] : 1;
}

#ifdef __cplusplus
}
#endif

#endif
