/* Raw values do not say their type, but those of a wrong one are often plain to see. */
#ifndef NN_CLI_RAW_TYPE_H
#define NN_CLI_RAW_TYPE_H

#include "tools/cli/cli.h"

/* NumPy's name for the type that a file's first bytes plainly have, if that is not `expected`.
 * Otherwise NULL. */
const char *other_raw_type(const unsigned char *head, size_t size, nninfer_type expected);

#endif
