/* The constants of a model, each once, for all its graphs.
 *
 * A blob is one constant's elements. It is a named parameter, an anonymous array, or the result of
 * a recipe over other blobs. It lives while a graph or a recipe refers to it, so graphs may come
 * and go in any order. A large one that is cheap to work out again, from its recipe, a parameter's
 * narrower storage or the store's temporary file, has memory only while it is pinned.
 *
 * Any thread may call these. */
#ifndef NN_IR_STORE_H
#define NN_IR_STORE_H

#include "core/ir/parameters.h"
#include "core/ir/recipe.h"
#include "nninfer/npy.h"

typedef struct nn_store nn_store;
typedef struct nn_blob nn_blob;

/* Smaller blobs always have their memory. */
enum { NN_MIN_TRANSIENT_BYTES = 16 << 10 };

/* NULL if memory runs out. Whoever holds a blob must hold its store too. */
nn_store *nn_store_create(void);
nn_store *nn_store_retain(nn_store *store);
void nn_store_release(nn_store *store);

/* For a store whose parameters come from files, before it has any. If they take so many bytes, each
 * goes to a temporary file when it is no longer pinned, or stays if that cannot be. */
enum { NN_MIN_SPILLED_BYTES = 16 << 20 };
void nn_store_allow_spilling(nn_store *store);

/* ---- Making blobs. Each comes with one reference and one pin. ---- */

/* Takes over `data`, a block from malloc, even if it fails. It may be filled until it is first
 * used. */
nninfer_status nn_store_adopt(nn_store *store, nninfer_type type, size_t bytes, void *data,
                              nn_blob **blob);

/* Output `output` of a node whose inputs are all constants. It is evaluated unless the store has
 * it. */
nninfer_status nn_store_fold(nn_store *store, const nninfer_node *node, size_t output,
                             nn_blob **result);

/* Makes a new blob the parameter `name`, which its file holds as `format`. `stored` is NULL, or
 * those bytes in a block from malloc, which it takes over even if it fails. */
nninfer_status nn_blob_name(nn_blob *blob, const char *name, const nninfer_array *format,
                            void *stored);

/* ---- Using them ---- */

nn_blob *nn_blob_retain(nn_blob *blob);
void nn_blob_release(nn_blob *blob);

nninfer_status nn_blob_pin(nn_blob *blob);
void nn_blob_unpin(nn_blob *blob);

/* Of a pinned blob. */
const void *nn_blob_data(const nn_blob *blob);

/* Whether it gives up its memory when it is not pinned. */
bool nn_blob_is_transient(nn_blob *blob);

/* Whether its elements come from ones of fewer than 32 bits. A recipe's largest input decides. */
bool nn_blob_was_narrow(const nn_blob *blob);

/* A pinned blob keeps its memory from now on, and lets go of what served only to bring that back.
 */
void nn_blob_keep(nn_blob *blob);

/* The store's one blob with this one's key, with a reference of its own. */
nn_blob *nn_blob_intern(nn_blob *blob);

/* Of an interned blob. It follows from a parameter's name, an array's contents or a recipe. */
nn_key nn_blob_key(const nn_blob *blob);

/* ---- Parameters ---- */

/* In the order in which they were read. `type` is that in which graphs see one. */
void nn_store_visit_parameters(nn_store *store,
                               void (*visit)(const char *name, nninfer_type type,
                                             const nninfer_array *format, void *user),
                               void *user);

/* Those that are replaceable. The store releases their blobs. */
nn_parameters *nn_store_parameters(nn_store *store);

/* A replaceable parameter that the blob is or depends on, or NULL. It is set before any use. */
const nn_parameter *nn_blob_parameter(const nn_blob *blob);
void nn_blob_set_parameter(nn_blob *blob, const nn_parameter *replaceable);

/* Of such a blob, which keeps it; NULL for the parameter itself. */
const nn_recipe *nn_blob_recipe(const nn_blob *blob);

typedef struct {
    size_t blobs, bytes;
} nn_store_usage;

nn_store_usage nn_store_measure(nn_store *store);

#endif
