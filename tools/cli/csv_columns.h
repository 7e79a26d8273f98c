/* Finding an input's columns by their names in a CSV file's header. */
#ifndef NN_CLI_CSV_COLUMNS_H
#define NN_CLI_CSV_COLUMNS_H

#include "tools/cli/csv_record.h"

/* `names` holds names, and ranges FIRST..LAST. `found` is false if `header` has none of them, and
 * so is no header. Otherwise `columns` gets a field's index for each of the input's values. */
nninfer_status csv_columns_find(const input_file *input, const csv_record *header,
                                const csv_record *names, size_t *columns, bool *found);

#endif
