/* The models that fuzzing starts from. Each list ends with NULL. */
#ifndef NN_TESTS_FUZZ_SEEDS_H
#define NN_TESTS_FUZZ_SEEDS_H

/* In the language of tests/onnx/writer.h, with the output y. An operator that needs no more than
 * `y = Operator x` or `y = Operator x,x` is left out: seeds_test.c finds it in the registry. */
extern const char *const onnx_seeds[];

/* What a model that was converted from ONNX does not show. */
extern const char *const yaml_seeds[];

/* For the targets' dictionaries, beside the names in the registry. */
extern const char *const seed_words[];

#endif
