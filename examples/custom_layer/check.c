/* Compares the layers' kernels with their references. */
#include <nninfer/conformance.h>
#include <stdio.h>

extern const nninfer_layer_type *const custom_layers[];

int main(void) {
    if (nninfer_check_layers(custom_layers, NULL) == NNINFER_OK)
        return 0;
    fprintf(stderr, "%s\n", nninfer_error());
    return 1;
}
