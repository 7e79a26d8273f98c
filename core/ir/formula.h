/* Open sizes as formulas over symbols, and the conditions on them under which a graph is right. */
#ifndef NN_IR_FORMULA_H
#define NN_IR_FORMULA_H

#include "core/base/arena.h"
#include "nninfer/size.h"

/* Arithmetic that outgrows these fixes its operands, which is slower but as right. */
enum { NN_MAX_TERMS = 8, NN_MAX_DEGREE = 4, NN_MAX_FORMULAS = 4096 };

typedef struct {
    int64_t factor;
    uint16_t atoms[NN_MAX_DEGREE]; /* counted from 1, largest first; 0 for none */
} nn_term;

/* A polynomial in atoms. An algebra holds each once, so equal ones have one address. */
typedef struct nninfer_formula {
    struct nn_algebra *algebra;
    size_t id;
    size_t term_count;
    nn_term terms[NN_MAX_TERMS]; /* in order of their atoms, so a constant comes last */
    /* Conditions: the graph is right only for calls where it lies in this range. */
    int64_t least, most;
    int64_t value;    /* at the capacity */
    int64_t capacity; /* if it is the size of an axis, which no call may leave empty; else 0 */
} nn_formula;

/* A symbol, or the quotient of an earlier formula. */
typedef struct {
    const nn_formula *dividend; /* NULL for a symbol */
    int64_t divisor;
    int64_t value, least; /* at the capacity, and for any call */
    bool exact;           /* a symbol that must be `value` */
    bool produced;        /* a symbol that kernels compute */
} nn_atom;

/* A number that a call reads back: a symbol, or else the only value that the graph serves. */
typedef struct {
    nninfer_size size;
    bool counts; /* it is expected to vary from call to call */
} nn_produced;

/* Stands for an atom that a call has yet to read back. */
#define NN_UNKNOWN INT64_MIN

typedef struct nn_algebra {
    nn_arena *arena;
    nn_atom *atoms;
    nn_formula **formulas;
    nn_produced *produced;
    size_t atom_count, formula_count, produced_count;
    size_t known_count; /* of the produced sizes, the first so many were given and not guessed */
    bool counts_rows;   /* symbol 0 is the number of rows */
    bool lost;          /* a number was taken for a formula, so no size is known to be fixed */
    bool failed;        /* memory ran out */
    bool sealed;        /* its graph is finished, and threads share it */
    /* For messages: the graph's present layer, and from 1, the first that made a length exact and
     * the first that put a condition on the number of rows. */
    const size_t *layer;
    size_t exact_layer, rows_layer;
} nn_algebra;

/* A new symbol, which is at least `least` in any call. */
nninfer_size nn_algebra_symbol(nn_algebra *algebra, int64_t value, int64_t least);

/* The graph is to serve only the present value of a size, whose formula stays good. The number of
 * rows is left alone: whether rows are independent is a matter of its own. */
void nn_size_make_exact(nninfer_size size);

void nn_algebra_make_exact(nn_algebra *algebra);

/* Whether calls may differ in a size other than the number of rows. */
bool nn_algebra_varies(const nn_algebra *algebra);

/* A condition that the two are equal. Their values must be. */
void nn_size_equate(nninfer_size a, nninfer_size b);

/* Whether calls may differ in it. */
bool nn_size_varies(nninfer_size size);

/* Whether it depends on the data. */
bool nn_size_is_produced(nninfer_size size);

/* Whether it depends on the number of rows. */
bool nn_size_has_rows(nninfer_size size);

/* The largest number that divides it in every call; at least 1. */
int64_t nn_size_multiple(nninfer_size size);

/* A formula's value as a kernel takes it. Those that kernels use are far from the limits. */
static inline int32_t nn_size_argument(int64_t value) {
    return value > INT32_MAX ? INT32_MAX : value < -INT32_MAX ? -INT32_MAX : (int32_t)value;
}

/* The index of the symbol that a size is, among the atoms. */
static inline size_t nn_symbol_of(nninfer_size size) {
    return size.formula->terms[0].atoms[0] - 1U;
}

/* Works out each formula's value, by id, from `atoms`, in which the caller has set the symbols.
 * Returns whether the conditions hold. One that needs an unknown atom is as at the capacity. */
bool nn_algebra_evaluate(const nn_algebra *algebra, int64_t *atoms, int64_t *formulas);

/* Whether each axis then has room in the graph. */
bool nn_algebra_fits(const nn_algebra *algebra, const int64_t *formulas);

#endif
