/* The plugin interface: all that a layer type needs, built in or not. See docs/writing-a-layer.md.
 *
 * A layer type is one constant descriptor. It never calls OpenCL and keeps no state, so its
 * functions may run on any thread. On the device it takes one of three forms:
 *   a view   gives its input a new shape, and costs nothing;
 *   a map    is an expression over broadcast elements, folded into its producer's store;
 *   a stage  is OpenCL C in which a work-group computes a tile of rows. Core chains stages into
 *            one kernel, or gives one a dispatch of its own and spreads it over many groups.
 * Or else it is a composition: only a name for nodes of other types.
 *
 * A descriptor with none of these is no type but a rule set. It has only `size`, `name`, `onnx`,
 * `rewrites` and `derivatives`, for the rules that belong to no one type.
 *
 * A descriptor grows at its end, and its `size` says how much of it there is. The rows of tables
 * and `nninfer_map` keep their sizes; leave their `reserved` fields zero.
 */
#ifndef NNINFER_LAYER_H
#define NNINFER_LAYER_H

#include "nninfer/graph.h"
#include "nninfer/onnx.h"
#include "nninfer/stage.h"
#include "nninfer/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Operands, results and attributes: tables that end with a NULL name ---- */

enum {
    /* A constant, which a model file finds as LAYER.NAME in its weights. */
    NNINFER_OPERAND_WEIGHT = 1,
    NNINFER_OPERAND_OPTIONAL = 2, /* may be left out */
    NNINFER_OPERAND_REPEATED = 4, /* the last operand, given once or more */
    /* A weight that stages pack as half under f16. Core checks its range. */
    NNINFER_OPERAND_HALVED = 8,
    /* Of a stage's functions only `pack` reads a constant's elements; the others may still ask
     * nninfer_is_finite and nninfer_storage_of. Core then need not keep a folded weight in memory
     * beside its sources. */
    NNINFER_OPERAND_PACKED = 16,
    /* Tensor cores would round it to half, and a GPU's stages read it through LOAD_VECTOR or REAL.
     * Where there are such cores, core may store it as half. */
    NNINFER_OPERAND_FACTOR = 32
};

typedef struct nninfer_operand {
    const char *name;
    unsigned flags;
    const char *help;
    void *reserved[2];
} nninfer_operand;

#define NNINFER_MAX_RESULTS 8

typedef struct nninfer_result {
    const char *name; /* a model file finds those after the first as LAYER.NAME */
    const char *help;
    void *reserved[2];
} nninfer_result;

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
    double preset;   /* the value when none is given; with NAN, a composition can tell that */
    double min, max; /* inclusive; no limits when both are 0 */
    const char *const *choices; /* NULL-terminated */
    intptr_t takes_sizes;       /* 1 for a list whose items may be open: see `infer_sizes` */
    void *reserved[1];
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
    /* The reference, for one element of each operand. Needless if `infer` refuses reals. */
    double (*evaluate)(const nninfer_node *node, const double *x);
    /* Used when no operand is float32. Without it, the map takes float32 alone. */
    int64_t (*evaluate_integers)(const nninfer_node *node, const int64_t *x);
    bool associative; /* takes more than two inputs, as a chain from the left */
    bool often_zero;  /* about half of its results are exactly 0, which a consumer may exploit */
    bool rectifies;   /* it is max(x, 0), which tensor cores' rounding does for nothing */
    /* 1 if it jumps, as floor does, so that an operand's last bit can change it by much. A map
     * from floats to integers or bool need not say so. */
    intptr_t jumps;
    /* Optional, for two float32 operands: `evaluate` for a run of elements, of which an operand
     * has one after the other (step 1) or repeats one (step 0). Folding scales whole weights so. */
    void (*evaluate_run)(const float *a, int64_t a_step, const float *b, int64_t b_step, float *y,
                         int64_t count);
    /* Optional: `evaluate_integers` for open sizes, as in a model's arithmetic on its shapes. */
    nninfer_size (*evaluate_sizes)(const nninfer_node *node, const nninfer_size *x);
    void *reserved[1];
} nninfer_map;

/* ---- Rewrites: a table that ends with a NULL name ---- */

/* Each phase starts when those before it have nothing left to do, and they go on tidying up. */
typedef enum nninfer_phase {
    NNINFER_PHASE_STATE = 5,     /* finds histories, in the graph as it was written */
    NNINFER_PHASE_SIMPLIFY = 10, /* drops what does nothing, and spells the rest one way */
    NNINFER_PHASE_FUSE = 20,     /* makes one node of a pattern; the default */
    NNINFER_PHASE_LAYOUT = 30,   /* reorders axes for the kernels */
    NNINFER_PHASE_FOLD = 40      /* changes weights */
} nninfer_phase;

enum {
    NNINFER_REWRITE_SEVERAL_OUTPUTS = 1, /* it is offered other types' nodes that have several */
    NNINFER_REWRITE_REQUIRED = 2         /* kernels count on it, so it cannot be turned off */
};

typedef struct nninfer_rewrite {
    const char *name;
    /* Offered every node once the graph is whole. Returns a cheaper value to stand for the node's
     * output, or NULL to leave it. Further outputs that are used go to its nninfer_output_of. */
    const nninfer_value *(*apply)(nninfer_graph *graph, const nninfer_node *node);
    nninfer_phase phase;
    unsigned flags;
    void *reserved[2];
} nninfer_rewrite;

/* Shorthand for a descriptor: .rewrites = NNINFER_REWRITES({"find_glow", find_glow}) */
#define NNINFER_REWRITES(...) ((const nninfer_rewrite[]){__VA_ARGS__, {.name = NULL}})

/* ---- Derivatives: a table that ends with a NULL type. See docs/derivatives.md. ---- */

/* Adds nodes that differentiate a node's first output. A tangent or a cotangent is float32, and has
 * its value's shape behind a first axis of directions; a rule may return it under any shape of that
 * count. NULL stands for zeros, unless the graph has failed. Views and compositions need no rule.
 */
typedef struct nninfer_derivative {
    const char *type;
    /* For a map, in place of the others: each element's derivative by that of one input, in a shape
     * that broadcasts to the output's. */
    const nninfer_value *(*slope)(nninfer_graph *graph, const nninfer_node *node, size_t input);
    /* The output's tangent, from one for each input. At least one of those is not NULL. */
    const nninfer_value *(*forward)(nninfer_graph *graph, const nninfer_node *node,
                                    const nninfer_value *const *tangents);
    /* One input's cotangent, from the output's. Either of these two will do for a Jacobian. */
    const nninfer_value *(*reverse)(nninfer_graph *graph, const nninfer_node *node, size_t input,
                                    const nninfer_value *cotangent);
    void *reserved[2];
} nninfer_derivative;

/* Shorthand for a descriptor: .derivatives = NNINFER_DERIVATIVES({"glow", glow_slope}) */
#define NNINFER_DERIVATIVES(...) ((const nninfer_derivative[]){__VA_ARGS__, {.type = NULL}})

/* The nodes with which core joins those rules, since it knows no layer type itself. */
typedef struct nninfer_chain_rule {
    const nninfer_value *(*add)(nninfer_graph *graph, const nninfer_value *a,
                                const nninfer_value *b);
    /* 0 where either is 0, whatever the other is. */
    const nninfer_value *(*multiply)(nninfer_graph *graph, const nninfer_value *a,
                                     const nninfer_value *b);
    const nninfer_value *(*reshape)(nninfer_graph *graph, const nninfer_value *x,
                                    const nninfer_shape *shape);
    /* Repeats `x` along its axes of size 1, and sums it along those of `shape`. Ranks agree. */
    const nninfer_value *(*broadcast)(nninfer_graph *graph, const nninfer_value *x,
                                      const nninfer_shape *shape);
    const nninfer_value *(*transpose)(nninfer_graph *graph, const nninfer_value *matrix);
    void *reserved[2];
} nninfer_chain_rule;

/* ---- The descriptor ---- */

typedef struct nninfer_layer_type {
    size_t size; /* sizeof(nninfer_layer_type) */
    const char *name;
    const char *help;
    const nninfer_operand *operands;     /* default: one, named x */
    const nninfer_attribute *attributes; /* default: none */

    /* Checks the inputs and sets the output's type and shape. These start as input 0's (for a
     * map, with all shapes broadcast), and the function is optional where that is right. With
     * `results`, `type` and `shape` are arrays that have an entry for each. */
    nninfer_status (*infer)(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape);

    /* Exactly one of the three forms, or `compose`. */
    bool view;
    nninfer_map map;
    const nninfer_stage *const *stages; /* alternatives, NULL-terminated */
    /* For a type that is only a name for other nodes: adds them, and returns their output. */
    const nninfer_value *(*compose)(nninfer_graph *graph, const nninfer_node *node);

    /* For stages: one row in plain C, which they are tested against. */
    nninfer_status (*reference)(const nninfer_node *node, const void *const *inputs, void *output);

    /* Every stage reads input 0 through LOAD_VECTOR or REAL, so core may store it as half. The
     * reference is given floats all the same. */
    bool takes_half;

    /* For stages, so that an ONNX model's rows can be proved independent. An axis of an input
     * passes to an axis of the output if each position along the one is computed from the same
     * position along the other, and all in the same way. With neither field, no axis does.
     * With several outputs, it must pass to that axis of every one. */
    bool last_axis_only; /* every axis of input 0 but the last passes to the same axis */
    int (*pass_axis)(const nninfer_node *node, size_t input, int axis); /* -1 if it does not */

    /* For stages, so that one kernel serves many lengths of an axis that does not pass. Such an
     * axis ends in padding of any contents. True if the stage, by nninfer_define_size, still
     * gives at the start of each axis of its output what it would give without the padding. */
    bool (*bounds_axis)(const nninfer_node *node, size_t input, int axis);

    /* Short for one row of `rewrites`, with the descriptor's name and the default phase. */
    const nninfer_value *(*rewrite)(nninfer_graph *graph, const nninfer_node *node);

    /* It only reorders input 0, so if a rewrite bypasses it, its layer ends with that input. */
    bool only_moves;

    /* Optional, for a node whose constants outgrow a device's largest buffer. Returns its output as
     * computed by nodes that each have about half of them, or NULL if there is no such way. */
    const nninfer_value *(*split)(nninfer_graph *graph, const nninfer_node *node);

    const nninfer_onnx_operator *onnx; /* the ONNX operators that it claims */

    /* For the conformance tests: applies the type to `x`, float32 of rank 1 or 2. Default: `x`
     * as the first operand, and constants of its shape for the others. */
    const nninfer_value *(*sample)(nninfer_graph *graph, const nninfer_value *x);

    /* ---- Since 0.2. Read these of another's type by NNINFER_FIELD. ---- */

    /* For stages with several outputs: a row for each, and the reference that fills them all. */
    const nninfer_result *results;
    nninfer_status (*reference_results)(const nninfer_node *node, const void *const *inputs,
                                        void *const *outputs);

    const nninfer_rewrite *rewrites;
    /* `infer` for open sizes, after it and once for each output. `sizes` starts with those of the
     * axes that pass, and else with the output's `dims`. It sets the others, and compares the sizes
     * that must agree. It returns true if smaller sizes only cut the result short, so that the node
     * may be evaluated on constants for all calls at once.
     * A type that has this must use size.h wherever it reads a size: in its mappings, `compose` and
     * `rewrite` too. Without it, a size that it might depend on is built exactly. */
    bool (*infer_sizes)(const nninfer_node *node, size_t output, nninfer_size *sizes);

    /* For stages whose every result is a copy of an element of this many first inputs. Open sizes
     * that a constant lists are then followed through it. */
    size_t copied_inputs;

    /* An NNINFER_TYPE_BIT for each storage type that it and its mappings take as it is: in its
     * `copied_inputs`, if it has any. Core converts the others to their computed types first. */
    uint32_t takes_types;
    bool converts; /* core does so with this type, whose first attribute is the type to give */

    /* For stages whose one result follows from the row's number in its session, as random numbers
     * do, and from no input's elements. It takes the place of `reference`, which gives row 0. Such
     * a node is never evaluated at load, and its stages have ROW_NUMBER(row). */
    void (*draw)(const nninfer_node *node, uint64_t row_number, void *output);

    /* For stages that write only part of their output, whose rest keeps what earlier iterations
     * wrote. Such a node must be in a loop, and be read only as one of its results. */
    bool writes_part;

    /* For stages whose output starts with input 0. If both are a history, core may keep them in one
     * place, and the stage need not copy: see IN0_KEPT. No map folds into it. */
    bool extends;
    bool takes_last; /* core keeps an output's last position with this type, which has one input */

    /* Its functions, mappings and rewrites ask nninfer_is_replaceable before they decide anything
     * by a constant's elements. Otherwise they are given no such constant. */
    bool follows_parameters;
    /* For a map. Where it mixes float32 and bool, its expression also suits vectors, with each bool
     * as an `intv` of -1 or 0, as a comparison's does. That is faster than lane by lane. */
    bool takes_masks;
    /* For its own type or any other. The rule that was registered last holds. */
    const nninfer_derivative *derivatives;
    const nninfer_chain_rule *chain_rule; /* one built-in rule set has it */
} nninfer_layer_type;

/* A field of a type or stage, or 0 if it was built before there was such a field. */
#define NNINFER_FIELD(descriptor, field) \
    ((size_t)((const char *)&(descriptor)->field - (const char *)(descriptor)) < \
             (descriptor)->size \
         ? (descriptor)->field \
         : 0)

/* The types that are linked in: those built in, and then plugins. NULL past the end. Rule sets
 * are left out. */
NNINFER_API const nninfer_layer_type *nninfer_layer_type_at(size_t index);

/* The built-in type of that name, even if a plugin has taken the name. NULL if none is linked. */
NNINFER_API const nninfer_layer_type *nninfer_builtin_type(const char *name);

/* A type's tables, with the defaults filled in. */
NNINFER_API const nninfer_result *nninfer_results_of(const nninfer_layer_type *type);
NNINFER_API const nninfer_operand *nninfer_operands_of(const nninfer_layer_type *type);
NNINFER_API const nninfer_attribute *nninfer_attributes_of(const nninfer_layer_type *type);

/* Sets the message that nninfer_error gives, and returns `status`. */
NNINFER_API nninfer_status nninfer_fail(nninfer_status status, const char *format, ...)
    NNINFER_PRINTF(2, 3);

#ifdef __cplusplus
}
#endif

#endif
