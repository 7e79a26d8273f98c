/* PoCL's settings. */
#ifndef NN_OPENCL_POCL_H
#define NN_OPENCL_POCL_H

/* Round the search for devices, in which PoCL reads its settings. They withdraw the pinning of its
 * threads: if it has become unsound, and then for child processes, where it may be. */
void nn_pocl_before_start(void);
void nn_pocl_after_start(void);

#endif
