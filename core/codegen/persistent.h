/* What is particular to a persistent kernel: an entry in which each group serves its region. */
#ifndef NN_CODEGEN_PERSISTENT_H
#define NN_CODEGEN_PERSISTENT_H

#include "core/codegen/writer.h"

/* The program's second kernel is for the self-test. Its arguments are mail of twice so many words,
 * a board of so many, and the polls that it may wait. In each round, whose number is the tag, it
 * passes the mail's first half through the board to its second, with the bits inverted. */
#define NN_ECHO_NAME "echo_words"
enum { NN_ECHO_WORDS = 64, NN_ECHO_ROUNDS = 32 };

/* One region with every step of the plan, so that no two functions get the same name. */
nninfer_status nn_join_regions(nn_arena *arena, const nn_plan *plan, nn_region *whole);

/* Writes the stages and the entry. `whole` is the writer's region. */
void nn_write_persistent(nn_writer *writer, const nn_plan *plan, nn_region *whole);

#endif
