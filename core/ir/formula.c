#include "core/ir/formula.h"

#include "nninfer/tensor.h"

#include <stdlib.h>
#include <string.h>

/* Sizes are far smaller, so sums of products within this never overflow. */
static const double MAX_MAGNITUDE = 0x1p58;

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* ---- Polynomials ---- */

static int compare_atoms(const nn_term *a, const nn_term *b) {
    for (int i = 0; i < NN_MAX_DEGREE; i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i] > b->atoms[i] ? -1 : 1;
    return 0;
}

/* False if the sum has too many terms, or too large a factor. */
static bool add_term(nn_formula *sum, nn_term term) {
    size_t at = 0;
    while (at < sum->term_count && compare_atoms(&sum->terms[at], &term) < 0)
        at++;
    nn_term *terms = sum->terms;
    if (at < sum->term_count && !compare_atoms(&terms[at], &term)) {
        term.factor += terms[at].factor;
        memmove(terms + at, terms + at + 1, (--sum->term_count - at) * sizeof term);
    }
    if (term.factor == 0)
        return true;
    if (sum->term_count == NN_MAX_TERMS || (double)llabs(term.factor) > MAX_MAGNITUDE)
        return false;
    memmove(terms + at + 1, terms + at, (sum->term_count++ - at) * sizeof term);
    terms[at] = term;
    return true;
}

static bool multiply_terms(nn_term *product, const nn_term *a, const nn_term *b) {
    double size = (double)a->factor * (double)b->factor;
    if (size > MAX_MAGNITUDE || size < -MAX_MAGNITUDE)
        return false;
    product->factor = a->factor * b->factor;
    int i = 0, k = 0;
    for (int n = 0; n < NN_MAX_DEGREE; n++)
        product->atoms[n] = a->atoms[i] >= b->atoms[k] ? a->atoms[i++] : b->atoms[k++];
    return (i == NN_MAX_DEGREE || !a->atoms[i]) && (k == NN_MAX_DEGREE || !b->atoms[k]);
}

/* False unless `b` divides `a`. */
static bool divide_terms(nn_term *quotient, const nn_term *a, const nn_term *b) {
    int k = 0, n = 0;
    *quotient = (nn_term){a->factor / b->factor};
    for (int i = 0; i < NN_MAX_DEGREE; i++)
        if (a->atoms[i] == b->atoms[k])
            k++;
        else
            quotient->atoms[n++] = a->atoms[i];
    return a->factor % b->factor == 0 && (k == NN_MAX_DEGREE || !b->atoms[k]);
}

static nn_formula polynomial_of(nninfer_size size) {
    if (size.formula)
        return *size.formula;
    return (nn_formula){.term_count = size.value != 0, .terms = {{size.value}}};
}

static bool add_product(nn_formula *sum, nninfer_size a, nninfer_size b) {
    nn_formula x = polynomial_of(a), y = polynomial_of(b);
    for (size_t i = 0; i < x.term_count; i++)
        for (size_t k = 0; k < y.term_count; k++) {
            nn_term product;
            if (!multiply_terms(&product, &x.terms[i], &y.terms[k]) || !add_term(sum, product))
                return false;
        }
    return true;
}

/* At `atoms`, or else at the capacity. False if it is too large. */
static bool evaluate(const nn_formula *formula, const int64_t *atoms, int64_t *value) {
    *value = 0;
    for (const nn_term *term = formula->terms; term < formula->terms + formula->term_count;
         term++) {
        int64_t product = term->factor;
        for (int i = 0; i < NN_MAX_DEGREE && term->atoms[i]; i++) {
            size_t at = term->atoms[i] - 1U;
            int64_t atom = atoms ? atoms[at] : formula->algebra->atoms[at].value;
            if ((double)llabs(product) * (double)llabs(atom) > MAX_MAGNITUDE)
                return false;
            product *= atom;
        }
        *value += product;
    }
    return true;
}

/* The least that `sign` times it is in any call, or INT64_MIN if that is not plain. */
static int64_t least_of(const nn_formula *formula, int sign) {
    double least = 0;
    for (const nn_term *term = formula->terms; term < formula->terms + formula->term_count;
         term++) {
        double product = (double)(sign * term->factor);
        for (int i = 0; i < NN_MAX_DEGREE && term->atoms[i]; i++) {
            int64_t atom = formula->algebra->atoms[term->atoms[i] - 1].least;
            if (sign * term->factor < 0 || atom < 0)
                return INT64_MIN;
            product *= (double)atom;
        }
        least += product;
    }
    return least > -0x1p52 && least < 0x1p52 ? (int64_t)least : least > 0 ? 1LL << 52 : INT64_MIN;
}

/* ---- The algebra's tables ---- */

static bool same_terms(const nn_formula *a, const nn_formula *b) {
    return a->term_count == b->term_count &&
           !memcmp(a->terms, b->terms, a->term_count * sizeof *a->terms);
}

/* False if there is no room. */
static bool intern(nn_algebra *algebra, nn_formula *made, nninfer_size *size) {
    made->algebra = algebra;
    *size = (nninfer_size){0};
    if (!evaluate(made, NULL, &size->value))
        return false;
    if (made->term_count == 0 || !made->terms[0].atoms[0])
        return true;
    for (size_t i = 0; i < algebra->formula_count && !size->formula; i++)
        size->formula = same_terms(algebra->formulas[i], made) ? algebra->formulas[i] : NULL;
    if (size->formula || algebra->formula_count == NN_MAX_FORMULAS)
        return size->formula;
    made->id = algebra->formula_count;
    made->value = size->value;
    made->least = INT64_MIN;
    made->most = INT64_MAX;
    made->capacity = 0;
    nn_formula *kept = nn_arena_copy(algebra->arena, made, 1, sizeof *made);
    nn_formula **formulas =
        nn_arena_grow(algebra->arena, algebra->formulas, made->id, sizeof(nn_formula *));
    algebra->failed |= !kept || !formulas;
    if (!kept || !formulas)
        return false;
    algebra->formulas = formulas;
    size->formula = formulas[algebra->formula_count++] = kept;
    return true;
}

static bool add_atom(nn_algebra *algebra, nn_atom atom, nninfer_size *size) {
    size_t at = 0;
    while (at < algebra->atom_count &&
           (!atom.dividend || algebra->atoms[at].divisor != atom.divisor ||
            algebra->atoms[at].dividend != atom.dividend))
        at++;
    if (at == algebra->atom_count) {
        nn_atom *atoms = nn_arena_grow(algebra->arena, algebra->atoms, at, sizeof atom);
        algebra->failed |= !atoms;
        if (!atoms || at == UINT16_MAX)
            return false;
        algebra->atoms = atoms;
        atoms[algebra->atom_count++] = atom;
    }
    return intern(algebra, &(nn_formula){.term_count = 1, .terms = {{1, {(uint16_t)(at + 1)}}}},
                  size);
}

nninfer_size nn_algebra_symbol(nn_algebra *algebra, int64_t value, int64_t least) {
    nninfer_size size;
    if (add_atom(algebra, (nn_atom){.value = value, .least = least}, &size))
        return size;
    algebra->lost = true;
    return (nninfer_size){value};
}

/* ---- Symbols ---- */

typedef bool (*symbol_visitor)(nn_algebra *algebra, size_t symbol);

/* Whether `visit` is true of some symbol. It sees all of them. */
// NOLINTNEXTLINE(misc-no-recursion): `divide` bounds the depth
static bool any_symbol(const nn_formula *formula, symbol_visitor visit) {
    bool any = false;
    for (size_t i = 0; formula && i < formula->term_count; i++)
        for (int k = 0; k < NN_MAX_DEGREE && formula->terms[i].atoms[k]; k++) {
            size_t at = formula->terms[i].atoms[k] - 1U;
            const nn_formula *dividend = formula->algebra->atoms[at].dividend;
            any |= dividend ? any_symbol(dividend, visit) : visit(formula->algebra, at);
        }
    return any;
}

static bool is_rows(nn_algebra *algebra, size_t symbol) { return algebra->counts_rows && !symbol; }
static bool varies(nn_algebra *algebra, size_t symbol) { return !algebra->atoms[symbol].exact; }

static void note_layer(const nn_algebra *algebra, size_t *first) {
    if (!*first)
        *first = *algebra->layer + 1;
}

static bool fix(nn_algebra *algebra, size_t symbol) {
    note_layer(algebra, is_rows(algebra, symbol) ? &algebra->rows_layer : &algebra->exact_layer);
    algebra->atoms[symbol].exact = true;
    return true;
}

static bool fix_length(nn_algebra *algebra, size_t symbol) {
    return !is_rows(algebra, symbol) && fix(algebra, symbol);
}

static bool is_produced(nn_algebra *algebra, size_t symbol) {
    return algebra->atoms[symbol].produced;
}

bool nn_size_is_produced(nninfer_size size) { return any_symbol(size.formula, is_produced); }
bool nn_size_has_rows(nninfer_size size) { return any_symbol(size.formula, is_rows); }
bool nn_size_varies(nninfer_size size) { return any_symbol(size.formula, varies); }
void nn_size_make_exact(nninfer_size size) { any_symbol(size.formula, fix_length); }

void nn_algebra_make_exact(nn_algebra *algebra) {
    for (size_t i = 0; i < algebra->atom_count; i++)
        if (!algebra->atoms[i].dividend)
            fix_length(algebra, i);
}

bool nn_algebra_varies(const nn_algebra *algebra) {
    for (size_t i = algebra->counts_rows; i < algebra->atom_count; i++)
        if (!algebra->atoms[i].dividend && !algebra->atoms[i].exact)
            return true;
    return false;
}

int64_t nninfer_size_fix(nninfer_size size) {
    if (size.formula && !size.formula->algebra->sealed && any_symbol(size.formula, fix))
        size.formula->algebra->lost = true;
    return size.value;
}

/* ---- Arithmetic ---- */

static nn_algebra *algebra_of(nninfer_size a, nninfer_size b) {
    nn_algebra *algebra = a.formula ? a.formula->algebra : b.formula ? b.formula->algebra : NULL;
    return algebra && !algebra->sealed ? algebra : NULL;
}

/* a + factor * b, or else a * b. Plain numbers wrap. */
static nninfer_size combine(nninfer_size a, nninfer_size b, int64_t factor) {
    if (algebra_of(a, b)) {
        nn_formula made = {0};
        nninfer_size size;
        if ((factor ? add_product(&made, a, (nninfer_size){1}) &&
                          add_product(&made, b, (nninfer_size){factor})
                    : add_product(&made, a, b)) &&
            intern(algebra_of(a, b), &made, &size))
            return size;
    }
    uint64_t x = (uint64_t)nninfer_size_fix(a), y = (uint64_t)nninfer_size_fix(b);
    return (nninfer_size){(int64_t)(factor ? x + (uint64_t)factor * y : x * y)};
}

nninfer_size nninfer_size_add(nninfer_size a, nninfer_size b) { return combine(a, b, 1); }
nninfer_size nninfer_size_sub(nninfer_size a, nninfer_size b) { return combine(a, b, -1); }
nninfer_size nninfer_size_mul(nninfer_size a, nninfer_size b) { return combine(a, b, 0); }

/* Splits `a` into `whole` times the term `b`, and the terms that it does not divide. */
static void take_multiples(const nn_formula *a, const nn_term *b, nn_formula *whole,
                           nn_formula *rest) {
    for (size_t i = 0; i < a->term_count; i++) {
        nn_term quotient;
        if (divide_terms(&quotient, &a->terms[i], b))
            add_term(whole, quotient);
        else
            add_term(rest, a->terms[i]);
    }
}

/* How many atoms a walk through it visits, which nested quotients could make very many. */
// NOLINTNEXTLINE(misc-no-recursion): the count bounds the depth
static size_t atoms_within(const nn_formula *formula) {
    size_t count = 0;
    for (size_t i = 0; formula && i < formula->term_count; i++)
        for (int k = 0; k < NN_MAX_DEGREE && formula->terms[i].atoms[k]; k++)
            count +=
                1 + atoms_within(formula->algebra->atoms[formula->terms[i].atoms[k] - 1].dividend);
    return count;
}

static bool divide(nn_algebra *algebra, nninfer_size a, nninfer_size b, nninfer_size *result) {
    enum { MAX_ATOMS_WITHIN = 64 };
    nn_formula dividend = polynomial_of(a), divisor = polynomial_of(b), whole = {0}, rest = {0};
    nninfer_size left, quotient;
    if (divisor.term_count != 1 || b.value < 0 || (double)llabs(a.value) > MAX_MAGNITUDE)
        return false;
    take_multiples(&dividend, divisor.terms, &whole, &rest);
    if (!intern(algebra, &whole, result) || !intern(algebra, &rest, &left))
        return false;
    if (b.formula || atoms_within(left.formula) > MAX_ATOMS_WITHIN)
        return rest.term_count == 0;
    quotient = (nninfer_size){floor_div(left.value, b.value)};
    int64_t least = left.formula ? least_of(left.formula, 1) : 0;
    nn_atom atom = {left.formula, b.value, quotient.value,
                    least == INT64_MIN ? least : floor_div(least, b.value)};
    if (left.formula && !add_atom(algebra, atom, &quotient))
        return false;
    *result = nninfer_size_add(*result, quotient);
    return true;
}

nninfer_size nninfer_size_div(nninfer_size a, nninfer_size b) {
    nninfer_size result;
    if (a.formula && a.formula == b.formula)
        return (nninfer_size){1};
    if (algebra_of(a, b) && divide(algebra_of(a, b), a, b, &result))
        return result;
    int64_t x = nninfer_size_fix(a), y = nninfer_size_fix(b);
    return (nninfer_size){y == -1 ? (int64_t) - (uint64_t)x : floor_div(x, y)};
}

int64_t nn_size_multiple(nninfer_size size) {
    int64_t multiple = 0;
    for (size_t i = 0; size.formula && i < size.formula->term_count; i++)
        for (int64_t other = llabs(size.formula->terms[i].factor); other;) {
            int64_t rest = multiple % other;
            multiple = other;
            other = rest;
        }
    return multiple ? multiple : 1;
}

/* ---- Conditions ---- */

/* The number of rows is positive, so as a common factor it changes no sign. */
static nninfer_size without_rows(nninfer_size size) {
    if (!size.formula || !size.formula->algebra->counts_rows)
        return size;
    nn_formula whole = {0}, rest = {0};
    nninfer_size quotient;
    take_multiples(size.formula, &(nn_term){1, {1}}, &whole, &rest);
    return !rest.term_count && intern(size.formula->algebra, &whole, &quotient) ? quotient : size;
}

/* That a - b is at least `least`, which is 0 or 1, and at most `most`. */
static void require(nninfer_size a, nninfer_size b, int64_t least, int64_t most) {
    nninfer_size difference = without_rows(nninfer_size_sub(a, b));
    if (most == 0) /* in lowest terms, an equation can be solved for a symbol */
        difference = nninfer_size_div(difference, (nninfer_size){nn_size_multiple(difference)});
    nn_formula *formula = (nn_formula *)difference.formula;
    if (!formula || (most == INT64_MAX && least_of(formula, 1) >= least))
        return;
    if (nn_size_has_rows(difference))
        note_layer(formula->algebra, &formula->algebra->rows_layer);
    formula->least = nninfer_max(formula->least, least);
    formula->most = nninfer_min(formula->most, most);
}

void nn_size_equate(nninfer_size a, nninfer_size b) {
    if (a.formula && b.formula)
        require(a, b, 0, 0);
    else if (algebra_of(a, b))
        any_symbol(a.formula ? a.formula : b.formula, fix);
}

/* No size comes near the numbers that exporters write for "to the end". */
static bool is_endless(nninfer_size size) {
    return !size.formula && (size.value >= 1 << 29 || size.value <= -(1 << 29));
}

static void require_order(nninfer_size larger, nninfer_size smaller, int64_t margin) {
    if (!is_endless(larger) && !is_endless(smaller))
        require(larger, smaller, margin, INT64_MAX);
}

bool nninfer_size_less(nninfer_size a, nninfer_size b) {
    bool less = a.value < b.value;
    require_order(less ? b : a, less ? a : b, less);
    return less;
}

bool nninfer_size_equal(nninfer_size a, nninfer_size b) {
    if (a.value == b.value)
        nn_size_equate(a, b);
    else
        require_order(a.value < b.value ? b : a, a.value < b.value ? a : b, 1);
    return a.value == b.value;
}

/* Of two that are equal at the capacity, an open one is the smaller: calls make it so. */
static bool is_smaller(nninfer_size a, nninfer_size b) {
    bool smaller = a.value < b.value;
    if (a.value == b.value && algebra_of(a, b)) {
        const nn_formula *difference = nninfer_size_sub(a, b).formula;
        smaller = difference && difference->terms[0].factor > 0 && least_of(difference, 1) < 0;
        smaller |= difference && least_of(difference, -1) >= 0;
    }
    require_order(smaller ? b : a, smaller ? a : b, 0);
    return smaller;
}

nninfer_size nninfer_size_min(nninfer_size a, nninfer_size b) { return is_smaller(a, b) ? a : b; }
nninfer_size nninfer_size_max(nninfer_size a, nninfer_size b) { return is_smaller(a, b) ? b : a; }

static bool is_unknown(const nn_formula *formula, const int64_t *atoms) {
    for (size_t i = 0; i < formula->term_count; i++)
        for (int k = 0; k < NN_MAX_DEGREE && formula->terms[i].atoms[k]; k++)
            if (atoms[formula->terms[i].atoms[k] - 1] == NN_UNKNOWN)
                return true;
    return false;
}

bool nn_algebra_evaluate(const nn_algebra *algebra, int64_t *atoms, int64_t *formulas) {
    bool holds = true;
    for (size_t i = 0; i < algebra->atom_count; i++) {
        const nn_atom *atom = &algebra->atoms[i];
        if (atom->dividend ? is_unknown(atom->dividend, atoms) : atoms[i] == NN_UNKNOWN) {
            atoms[i] = NN_UNKNOWN;
            continue;
        }
        if (atom->dividend) {
            holds &= evaluate(atom->dividend, atoms, &atoms[i]);
            atoms[i] = floor_div(atoms[i], atom->divisor);
        }
        holds &= atoms[i] >= atom->least && (!atom->exact || atoms[i] == atom->value);
    }
    for (size_t i = 0; i < algebra->formula_count; i++) {
        const nn_formula *formula = algebra->formulas[i];
        holds &= evaluate(formula, is_unknown(formula, atoms) ? NULL : atoms, &formulas[i]);
        holds &= formulas[i] >= formula->least && formulas[i] <= formula->most;
    }
    return holds;
}

bool nn_algebra_fits(const nn_algebra *algebra, const int64_t *formulas) {
    bool fits = true;
    for (size_t i = 0; i < algebra->formula_count; i++)
        if (algebra->formulas[i]->capacity)
            fits &= formulas[i] >= 1 && formulas[i] <= algebra->formulas[i]->capacity;
    return fits;
}
