/* app model.onnx: runs a model whose layers the library does not have, by passing their types. */
#include <nninfer/layer.h>
#include <stdio.h>

extern const nninfer_layer_type *const custom_layers[];

int main(int argc, char **argv) {
    const nninfer_model_options options = {.size = sizeof options, .layer_types = custom_layers};
    const float input[2] = {1, 2};
    float output[2];
    nninfer_model *model = NULL;
    nninfer_session *session = NULL;
    bool failed =
        nninfer_model_load(argc > 1 ? argv[1] : "model.onnx", &options, &model) ||
        nninfer_open_model(model, NULL, &session) ||
        nninfer_run_tensors(session, &(nninfer_input){.data = input, .bytes = sizeof input}, 1,
                            &(nninfer_output){.data = output, .bytes = sizeof output}, 1, 1);
    if (failed)
        fprintf(stderr, "%s\n", nninfer_error());
    else
        printf("%.4f %.4f\n", output[0], output[1]);
    nninfer_close(session);
    nninfer_model_release(model);
    return failed;
}
