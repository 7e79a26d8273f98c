#include "core/ir/store.h"

#include "core/base/error.h"
#include "core/ir/budget.h"
#include "core/os/files.h"
#include "core/os/memory.h"
#include "core/os/process.h"
#include "core/os/spill.h"
#include "core/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A transient blob costs about as much to work out again as a few maps, and little stack. */
enum { MAX_REPLAY_OPERATIONS_PER_ELEMENT = 128, MAX_REPLAY_DEPTH = 16 };

typedef struct {
    nninfer_array format;
    void *stored; /* NULL unless the elements are decoded from it */
    bool spilled; /* they are in the store's file, from `start` */
    uint64_t start;
    char name[];
} parameter;

struct nn_blob {
    nn_store *store;
    nn_blob *older, *newer; /* so a recipe's inputs come before it */
    nn_blob *next;          /* in its bucket, or among those being freed */
    nn_key key;
    size_t references, pins, bytes;
    nninfer_type type;
    void *data;
    parameter *parameter;
    nn_recipe *recipe;
    double replay_operations; /* these two count transient inputs too */
    int replay_depth;
    bool has_key, in_bucket, transient, was_narrow;
    bool from_parameter; /* it is one, or depends on one */
    const nn_parameter *replaceable;
};

struct nn_store {
    atomic_size_t references;
    nn_mutex lock; /* also held while a recipe runs */
    nn_blob *oldest, *newest;
    nn_blob **buckets;
    size_t count, bucket_count;
    nn_parameters replaceable;
    nn_spill spill;
    size_t spillable_bytes;
    long spiller; /* the process that may add to the file, which its forks share; or 0 */
};

nn_store *nn_store_create(void) {
    nn_store *store = calloc(1, sizeof *store);
    if (store) {
        atomic_init(&store->references, 1);
        nn_mutex_init(&store->lock);
    }
    return store;
}

void nn_store_allow_spilling(nn_store *store) { store->spiller = nn_process_id(); }

nn_store *nn_store_retain(nn_store *store) {
    if (store)
        atomic_fetch_add(&store->references, 1);
    return store;
}

void nn_store_release(nn_store *store) {
    if (!store || atomic_fetch_sub(&store->references, 1) != 1)
        return;
    for (size_t i = 0; i < store->replaceable.count; i++)
        nn_blob_release(store->replaceable.at[i]->blob);
    nn_arena_free(&store->replaceable.arena);
    nn_mutex_destroy(&store->lock);
    nn_spill_close(&store->spill);
    free((void *)store->buckets);
    free(store);
}

/* ---- Keys. Static functions expect the lock to be held. ---- */

/* The link to the blob that has the key, or to the end of its bucket. */
static nn_blob **link_to(const nn_store *store, nn_key key) {
    nn_blob **link = &store->buckets[key.low % store->bucket_count];
    while (*link && !nn_key_equal((*link)->key, key))
        link = &(*link)->next;
    return link;
}

static bool make_room(nn_store *store) {
    if (store->count < store->bucket_count)
        return true;
    size_t count = 2 * store->count + 64;
    nn_blob **buckets = (nn_blob **)calloc(count, sizeof(nn_blob *));
    if (!buckets)
        return false;
    free((void *)store->buckets);
    store->buckets = buckets;
    store->bucket_count = count;
    for (nn_blob *blob = store->oldest; blob; blob = blob->newer)
        if (blob->in_bucket) {
            blob->next = buckets[blob->key.low % count];
            buckets[blob->key.low % count] = blob;
        }
    return true;
}

static nn_key key_of(nn_blob *blob) {
    const char *name = blob->parameter ? blob->parameter->name : NULL;
    if (!blob->has_key)
        blob->key = nn_key_extend((nn_key){blob->bytes, 2 + 2 * (uint64_t)blob->type + !name},
                                  name ? name : blob->data, name ? strlen(name) : blob->bytes);
    blob->has_key = true;
    return blob->key;
}

static nn_blob *intern(nn_blob *blob) {
    nn_blob **link = link_to(blob->store, key_of(blob));
    if (!*link) {
        *link = blob;
        blob->next = NULL;
        blob->in_bucket = true;
    }
    return *link;
}

/* ---- Lifetimes ---- */

static nn_blob *add(nn_store *store, nninfer_type type, size_t bytes) {
    nn_blob *blob = make_room(store) ? malloc(sizeof *blob) : NULL;
    if (!blob)
        return NULL;
    *blob = (nn_blob){store, store->newest, .references = 1, .bytes = bytes, .type = type};
    blob->was_narrow = type != NNINFER_BOOL && nninfer_type_size(type) < sizeof(float);
    *(store->newest ? &store->newest->newer : &store->oldest) = blob;
    store->newest = blob;
    store->count++;
    return blob;
}

/* With its last reference gone, the blob leaves the store and joins `dead`. */
static void drop(nn_blob *blob, nn_blob **dead) {
    if (!blob || --blob->references)
        return;
    nn_store *store = blob->store;
    if (blob->in_bucket)
        *link_to(store, blob->key) = blob->next;
    *(blob->older ? &blob->older->newer : &store->oldest) = blob->newer;
    *(blob->newer ? &blob->newer->older : &store->newest) = blob->older;
    store->count--;
    blob->next = *dead;
    *dead = blob;
}

static void drop_recipe(nn_blob *blob, nn_blob **dead) {
    for (size_t i = 0; blob->recipe && i < blob->recipe->input_count; i++)
        drop(blob->recipe->tensors[i].blob, dead);
    free(blob->recipe);
    blob->recipe = NULL;
}

/* A loop, since a chain of recipes may be as long as the model. */
static void free_dead(nn_blob *dead) {
    while (dead) {
        nn_blob *blob = dead;
        dead = blob->next;
        drop_recipe(blob, &dead);
        free(blob->parameter ? blob->parameter->stored : NULL);
        free(blob->parameter);
        free(blob->data);
        free(blob);
    }
}

static void release(nn_blob *blob) {
    nn_blob *dead = NULL;
    drop(blob, &dead);
    free_dead(dead);
}

/* ---- Memory ---- */

static nninfer_status pin(nn_blob *blob);

/* Whether the blob's elements can be had again without its memory. */
static bool can_return(nn_blob *blob) {
    nn_store *store = blob->store;
    parameter *own = blob->parameter;
    if (blob->recipe || own->stored || own->spilled)
        return true;
    if (store->spillable_bytes >= NN_MIN_SPILLED_BYTES && store->spiller == nn_process_id()) {
        own->spilled = nn_spill_write(&store->spill, blob->data, blob->bytes, &own->start);
        store->spiller = own->spilled ? store->spiller : 0;
    }
    return own->spilled;
}

static nninfer_status read_parameter(const nn_blob *blob, void *data) {
    const parameter *own = blob->parameter;
    if (own->stored)
        return nninfer_array_read(&own->format, own->stored, 0,
                                  blob->bytes / nninfer_type_size(blob->type), blob->type, data);
    char cause[128];
    int code = nn_spill_read(&blob->store->spill, own->start, data, blob->bytes);
    if (!code)
        return NNINFER_OK;
    nn_errno_text(code, cause, sizeof cause);
    return NN_FAIL(NNINFER_ERROR_FILE, "cannot read '%s' back from the model's temporary file: %s",
                   own->name, cause);
}

static void unpin(nn_blob *blob) {
    if (!blob || --blob->pins || !blob->transient || !can_return(blob))
        return;
    nn_free_pages(blob->data, blob->bytes);
    blob->data = NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_REPLAY_DEPTH bounds it */
static nninfer_status replay(const nn_recipe *recipe, void *output) {
    const void **inputs = (const void **)calloc(recipe->input_count + 1, sizeof *inputs);
    if (!inputs)
        return NN_OUT_OF_MEMORY();
    nninfer_status status = NNINFER_OK;
    for (size_t i = 0; i < recipe->input_count && !status; i++) {
        nn_blob *input = recipe->tensors[i].blob;
        status = input ? pin(input) : NNINFER_OK;
        inputs[i] = input && !status ? input->data : NULL;
    }
    if (status == NNINFER_OK)
        status = nn_recipe_run(recipe, inputs, output);
    for (size_t i = 0; i < recipe->input_count; i++)
        unpin(inputs[i] ? recipe->tensors[i].blob : NULL);
    free((void *)inputs);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static nninfer_status pin(nn_blob *blob) {
    if (!blob->data) {
        void *data = calloc(1, blob->bytes + 1);
        if (!data)
            return NN_OUT_OF_MEMORY();
        nninfer_status status =
            blob->recipe ? replay(blob->recipe, data) : read_parameter(blob, data);
        if (status) {
            free(data);
            return status;
        }
        blob->data = data;
    }
    blob->pins++;
    return NNINFER_OK;
}

static void keep(nn_blob *blob) {
    blob->transient = false;
    if (blob->parameter) {
        free(blob->parameter->stored);
        blob->parameter->stored = NULL;
    }
    nn_blob *dead = NULL;
    if (!blob->from_parameter)
        drop_recipe(blob, &dead);
    free_dead(dead);
}

/* ---- Making blobs ---- */

nninfer_status nn_store_adopt(nn_store *store, nninfer_type type, size_t bytes, void *data,
                              nn_blob **blob) {
    nn_mutex_lock(&store->lock);
    *blob = data ? add(store, type, bytes) : NULL;
    if (*blob) {
        (*blob)->data = data;
        (*blob)->pins = 1;
    }
    nn_mutex_unlock(&store->lock);
    if (*blob)
        return NNINFER_OK;
    free(data);
    return NN_OUT_OF_MEMORY();
}

/* `operations` are those of the recipe alone. */
static void give_recipe(nn_blob *blob, nn_recipe *recipe, double operations) {
    blob->recipe = recipe;
    blob->replay_operations = operations;
    const nn_blob *largest = NULL;
    for (size_t i = 0; i < recipe->input_count; i++) {
        nn_blob *input = recipe->tensors[i].blob;
        if (!input)
            continue;
        input->references++;
        if (!largest || input->bytes / nninfer_type_size(input->type) >
                            largest->bytes / nninfer_type_size(largest->type))
            largest = input;
        blob->from_parameter |= input->from_parameter;
        blob->replaceable = blob->replaceable ? blob->replaceable : input->replaceable;
        blob->replay_operations += input->transient ? input->replay_operations : 0;
        if (input->transient && input->replay_depth >= blob->replay_depth)
            blob->replay_depth = input->replay_depth + 1;
    }
    blob->was_narrow |= largest && largest->was_narrow;
    double elements = (double)blob->bytes / (double)nninfer_type_size(blob->type);
    blob->transient = blob->bytes >= NN_MIN_TRANSIENT_BYTES &&
                      blob->replay_depth <= MAX_REPLAY_DEPTH &&
                      blob->replay_operations <= MAX_REPLAY_OPERATIONS_PER_ELEMENT * elements;
}

/* Takes over the recipe. NULL if memory runs out. */
static nn_blob *find_or_add(nn_store *store, nn_recipe *recipe, const nninfer_node *node) {
    const nninfer_value *output = node->outputs[recipe->output];
    size_t bytes = (size_t)output->count * nninfer_type_size(output->type);
    nn_key key = nn_key_extend(nn_recipe_digest(recipe), &(uint64_t){bytes}, sizeof(uint64_t));
    for (size_t i = 0; i < recipe->input_count; i++) {
        nn_key input = recipe->tensors[i].blob ? key_of(recipe->tensors[i].blob) : (nn_key){0};
        key = nn_key_extend(key, &input, sizeof input);
    }
    nn_blob *blob = *link_to(store, key);
    if (blob && blob->bytes == bytes) {
        blob->references++;
    } else if ((blob = add(store, output->type, bytes))) {
        blob->key = key;
        blob->has_key = true;
        give_recipe(blob, recipe, nn_node_operations(node));
        intern(blob);
        return blob;
    }
    free(recipe);
    return blob;
}

nninfer_status nn_store_fold(nn_store *store, const nninfer_node *node, size_t output,
                             nn_blob **result) {
    nn_recipe *recipe = nn_recipe_make(node, output);
    nn_mutex_lock(&store->lock);
    nn_blob *blob = recipe ? find_or_add(store, recipe, node) : NULL;
    nninfer_status status = blob ? pin(blob) : NN_OUT_OF_MEMORY();
    if (status)
        release(blob);
    else if (!blob->transient)
        keep(blob);
    nn_mutex_unlock(&store->lock);
    *result = status ? NULL : blob;
    return status;
}

nninfer_status nn_blob_name(nn_blob *blob, const char *name, const nninfer_array *format,
                            void *stored) {
    size_t size = strlen(name) + 1;
    parameter *made = malloc(sizeof *made + size);
    if (!made) {
        free(stored);
        return NN_OUT_OF_MEMORY();
    }
    *made = (parameter){*format, stored};
    memcpy(made->name, name, size);
    nn_mutex_lock(&blob->store->lock);
    blob->parameter = made;
    blob->from_parameter = true;
    bool spillable =
        !stored && blob->store->spiller && blob->bytes >= 4 * (size_t)NN_MIN_TRANSIENT_BYTES;
    blob->store->spillable_bytes += spillable ? blob->bytes : 0;
    blob->transient = stored || spillable;
    blob->was_narrow |= stored && format->item_bytes < sizeof(float);
    nn_mutex_unlock(&blob->store->lock);
    return NNINFER_OK;
}

/* ---- Using them ---- */

#define LOCKED(blob, statement) \
    do { \
        nn_mutex *held = &(blob)->store->lock; \
        nn_mutex_lock(held); \
        statement; \
        nn_mutex_unlock(held); \
    } while (0)

nn_blob *nn_blob_retain(nn_blob *blob) {
    LOCKED(blob, blob->references++);
    return blob;
}

nninfer_status nn_blob_pin(nn_blob *blob) {
    nninfer_status status = NNINFER_OK;
    LOCKED(blob, status = pin(blob));
    return status;
}

bool nn_blob_is_transient(nn_blob *blob) {
    bool transient = false;
    LOCKED(blob, transient = blob->transient);
    return transient;
}

nn_blob *nn_blob_intern(nn_blob *blob) {
    nn_blob *one = NULL;
    LOCKED(blob, one = intern(blob); one = one->bytes == blob->bytes ? one : blob;
           one->references++);
    return one;
}

void nn_blob_release(nn_blob *blob) { LOCKED(blob, release(blob)); }
void nn_blob_unpin(nn_blob *blob) { LOCKED(blob, unpin(blob)); }
void nn_blob_keep(nn_blob *blob) { LOCKED(blob, keep(blob)); }
const void *nn_blob_data(const nn_blob *blob) { return blob->data; }
nn_key nn_blob_key(const nn_blob *blob) { return blob->key; }
bool nn_blob_was_narrow(const nn_blob *blob) { return blob->was_narrow; }

/* ---- Parameters ---- */

void nn_store_visit_parameters(nn_store *store,
                               void (*visit)(const char *name, nninfer_type type,
                                             const nninfer_array *format, void *user),
                               void *user) {
    nn_mutex_lock(&store->lock);
    for (const nn_blob *blob = store->oldest; blob; blob = blob->newer)
        if (blob->parameter)
            visit(blob->parameter->name, blob->type, &blob->parameter->format, user);
    nn_mutex_unlock(&store->lock);
}

nn_parameters *nn_store_parameters(nn_store *store) { return &store->replaceable; }
const nn_parameter *nn_blob_parameter(const nn_blob *blob) { return blob->replaceable; }
const nn_recipe *nn_blob_recipe(const nn_blob *blob) { return blob->recipe; }

void nn_blob_set_parameter(nn_blob *blob, const nn_parameter *replaceable) {
    blob->replaceable = replaceable;
}

nn_store_usage nn_store_measure(nn_store *store) {
    nn_mutex_lock(&store->lock);
    nn_store_usage usage = {store->count};
    for (const nn_blob *blob = store->oldest; blob; blob = blob->newer) {
        usage.bytes += blob->data ? blob->bytes : 0;
        if (blob->parameter && blob->parameter->stored)
            usage.bytes +=
                blob->bytes / nninfer_type_size(blob->type) * blob->parameter->format.item_bytes;
    }
    nn_mutex_unlock(&store->lock);
    return usage;
}
