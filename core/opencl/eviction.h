/* Keeping the cache folder bounded. */
#ifndef NN_OPENCL_EVICTION_H
#define NN_OPENCL_EVICTION_H

enum { NN_MAX_CACHE_BYTES = 256 << 20 };

/* Removes the least recently used programs beyond NN_MAX_CACHE_BYTES, and the drafts that killed
 * processes left. Tuning results stay. */
void nn_cache_trim(const char *dir);

#endif
