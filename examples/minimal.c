#include <nninfer/nninfer.h>
#include <stdio.h>

int main(void) {
    const float input[2] = {1, 0};
    float output[1];
    nninfer_session *session;
    nninfer_set_up_pocl(); /* optional: faster calls on a CPU */
    if (nninfer_open("models/xor.yaml", NULL, &session) || nninfer_run(session, input, output, 1)) {
        fprintf(stderr, "%s\n", nninfer_error());
        return 1;
    }
    printf("%g\n", output[0]);
    nninfer_close(session);
}
