// A small input may arrive as an argument, which saves a GPU a read across the bus. The kernel's
// one group copies it to the input's buffer. With a count of 0, the input is there already.
typedef struct {
    uint count, words[CARRIED_WORDS];
} carried_input;

#define UNLOAD(carried, buffer) \
    for (int i = ITEM; i < (int)carried.count; i += ITEMS) \
        ((global uint *)buffer)[i] = carried.words[i]; \
    barrier(CLK_GLOBAL_MEM_FENCE)
