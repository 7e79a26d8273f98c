/* Macros and literals in generated source. */
#ifndef NN_CODEGEN_MACROS_H
#define NN_CODEGEN_MACROS_H

#include "core/codegen/writer.h"

/* Undefines all that have been defined. */
void nn_end_macros(nninfer_macros *macros);

nninfer_short_text nn_literal(nninfer_type type, const void *data);
nninfer_short_text nn_setting_literal(const nninfer_attribute *attribute,
                                      const nninfer_setting *setting);

#endif
