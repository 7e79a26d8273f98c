/* Shared libraries. */
#ifndef NN_OS_LIBRARY_H
#define NN_OS_LIBRARY_H

/* NULL if it does not load. */
void *nn_library_open(const char *path);
void nn_library_close(void *library); /* it may be NULL */

/* The path of the loaded library that defines this function, or NULL. */
const char *nn_library_defining(const char *function);

#endif
