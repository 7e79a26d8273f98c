// A small input may arrive as an argument, which saves a GPU a read across the bus. The kernel's
// one group copies it to the input's buffer. With a count of 0, the input is there already.
typedef struct {
    uint count, words[INLINE_WORDS];
} nn_inline_input;

#define UNLOAD(input, buffer) \
    for (int i = ITEM; i < (int)input.count; i += ITEMS) \
        ((global uint *)buffer)[i] = input.words[i]; \
    barrier(CLK_GLOBAL_MEM_FENCE)
