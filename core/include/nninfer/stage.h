/* A stage: OpenCL C in which a work-group computes a tile of rows, and the C that plans it.
 * docs/writing-a-layer.md lists the macros that its source sees. */
#ifndef NNINFER_STAGE_H
#define NNINFER_STAGE_H

#include "nninfer/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a device may have beyond OpenCL 1.2. Tensor cores are reached through functions that core
 * puts at the start of a kernel. */
enum {
    NNINFER_UNIT_MATRIX = 1,    /* GEMM by a warp, as in NVIDIA's mma.sync */
    NNINFER_UNIT_WARPGROUP = 2, /* GEMM by four warps, as in Hopper's wgmma */
    NNINFER_UNIT_SUBGROUP = 4   /* cl_khr_subgroups, for a source that names that extension */
};

typedef enum nninfer_groups {
    NNINFER_GROUPS_ANY = 0,
    NNINFER_GROUPS_SINGLE,     /* of one item with wide vectors, as on a CPU */
    NNINFER_GROUPS_COOPERATIVE /* of items that work together, as on a GPU */
} nninfer_groups;

/* What a stage may know of the device. */
typedef struct nninfer_target {
    bool cooperative;     /* a GPU: items work together. Otherwise a group is one item */
    int vector;           /* lanes in a `floatv` */
    int vector_registers; /* that one item can keep busy */
    int compute_units;
    int64_t local_bytes;
    nninfer_precision precision;
    unsigned units; /* the NNINFER_UNIT_ flags of those that it has at this precision */

    /* From the device's profile. Use them only if `cooperative`. */
    int subgroup_size;   /* items that run in step: a warp or wavefront */
    int lanes;           /* instructions that a compute unit starts in a cycle, over all items */
    int unit_registers;  /* of 32 bits, which the items on a compute unit share */
    int item_registers;  /* the most that one item can have */
    int spare_registers; /* of those, what its addresses and counters take */
    bool hoists_loads;   /* its compiler may do all the loads of an unrolled loop first */

    /* The group is one work-item of the user's kernel, on any device, whose neighbours may be
     * anywhere in their code: see docs/emit.md. It is not `cooperative`. */
    bool emitted;
} nninfer_target;

/* The work-group that core offers a stage. */
typedef struct nninfer_tile {
    const nninfer_target *target;
    int64_t rows;        /* that a group takes; the last group may get fewer */
    int64_t tiles;       /* how many such tiles a dispatch is expected to have */
    int items;           /* in a group: a power of two */
    bool alone;          /* the stage has the dispatch to itself, and may split a tile into parts */
    bool input_on_chip;  /* input 0 is in local memory */
    bool input_half;     /* input 0 is stored as half: see `takes_half` */
    bool resident;       /* the group serves many calls, so what HOLD loads costs them nothing */
    bool chained;        /* HOLD runs while the group waits for the stages before it */
    int map_loads;       /* vectors that a store reads, for the maps that fold into it */
    bool after_prologue; /* each part is handed its lines of input 0: see TAKE */
    /* If not 0, the stage is that prologue, and a group computes only so many lines this wide. */
    int64_t prologue_lines, prologue_width;
} nninfer_tile;

/* The floats that each item of a cooperative group can keep live without spilling. */
static inline int nninfer_free_registers(const nninfer_target *target, int items) {
    int share = target->unit_registers / items;
    return (share < target->item_registers ? share : target->item_registers) -
           target->spare_registers;
}

/* The parts of a tile that keep the device busy, for a stage whose groups can loop over its jobs.
 */
static inline int64_t nninfer_enough_parts(const nninfer_tile *tile) {
    int64_t groups = (int64_t)tile->target->compute_units *
                     (tile->target->cooperative && !tile->chained ? 16 : 1);
    return !tile->alone                            ? 1
           : tile->chained && groups > tile->tiles ? groups / tile->tiles
                                                   : (groups + tile->tiles - 1) / tile->tiles;
}

#define NNINFER_MAX_KNOBS 16
#define NNINFER_MAX_PACKED 4

/* A stage's answer to that offer. Core owns it, and zeroes it first. */
typedef struct nninfer_stage_plan {
    int64_t knobs[NNINFER_MAX_KNOBS]; /* the stage's own choices; macros in its source */
    int64_t parts;                    /* groups that share one tile; 0 means 1 */
    int64_t scratch_floats;           /* of local memory */
    /* For a constant input that `pack` lays out: its size on the device. */
    int64_t packed_bytes[NNINFER_MAX_PACKED];

    /* Costs, for one group. They only rank plans. */
    double operations; /* instructions, over all items; on a CPU a vector operation is one */
    double bytes;      /* read from global memory */
    double waits;      /* reads of global memory that an item must wait for, one after another */
    double barriers;
    double skipped_bytes; /* of its weights, that no group is expected to read */
    int registers;        /* floats that one item keeps live, if many */

    /* Ways to save memory and traffic, which few stages need. The docs explain each macro. */
    bool in_place;        /* its output may overwrite input 0 and scratch: see IN_PLACE */
    bool holds_scratch;   /* it fills scratch once, for many tiles, and then only reads: see HOLD */
    int64_t held_vectors; /* that an item loads as the kernel starts, and keeps: see HOLD */
    /* Wishes, which core may decline. The first is for input 0 by element and then row: see
     * IN0_TRANSPOSED. The others, if not 0, are to take input 0 from registers and to leave the
     * result there, between neighbours whose numbers are equal: see REGISTERS. */
    bool prefers_transposed;
    int64_t input_registers, output_registers;

    double products;     /* the multiply-adds that one row needs, for its roofline */
    bool fetches;        /* it reads the maps' operands ahead of its stores: see FETCH_FOR */
    bool stores_columns; /* it stores a transposed result itself: see OUT_COLUMN */
    /* After a prologue: the lines of input 0 that a part takes, and their width. Neighbouring parts
     * take the same lines, and as many parts take each block of them. */
    int64_t taken_lines, taken_width;
} nninfer_stage_plan;

/* Collects the macros that a stage's source needs. */
typedef struct nninfer_macros nninfer_macros;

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
    /* A bit for each knob that `pack` reads. Plans that agree in those share weights. */
    unsigned layout_knobs;
    /* It is offered only to targets that have such groups, and all of these units. */
    nninfer_groups groups;
    unsigned units;
    const char *fault; /* the error, if the source calls FAULT() on bad data */
    size_t size;       /* sizeof(nninfer_stage), if it sets a field that comes after this one */
    bool can_be_prologue, can_take_prologue;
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

/* nninfer_define_size for any size, such as one that a setting lists. */
NNINFER_API bool nninfer_define_open(nninfer_macros *macros, const char *name, nninfer_size size);

/* So that a call does not pay for padding, which a stage need not store. Of a row's lines of
 * `width` elements, USED_LINES hold more than padding. With each line in `pieces`, piece k of those
 * is piece SKIP_PADDING(k, pieces) of them all. Returns whether any line may be left out. */
NNINFER_API bool nninfer_define_lines(nninfer_macros *macros, const nninfer_value *value,
                                      int64_t width);

/* Plans a stage that loops with FOR_EACH_ELEMENT over `elements` in each row, and for each of them
 * runs `operations` instructions and reads `reads` numbers. */
NNINFER_API void nninfer_plan_elements(const nninfer_tile *tile, int64_t elements,
                                       double operations, double reads, nninfer_stage_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
