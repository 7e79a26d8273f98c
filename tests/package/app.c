/* The application that each kind of consumer builds. It prints models/xor.yaml's four answers. */
#include <nninfer/nninfer.h>
#include <stdio.h>

/* A name that the library also has, which must not clash in a static link. */
#ifdef CLASH
int nn_arena_free = 0;
#endif

int main(int argc, char **argv) {
    const float input[] = {0, 0, 0, 1, 1, 0, 1, 1};
    float output[4];
    nninfer_session *session = NULL;
    if (nninfer_open(argv[argc - 1], NULL, &session) || nninfer_run(session, input, output, 4)) {
        fprintf(stderr, "%s\n", nninfer_error());
        return 1;
    }
    printf("%g %g %g %g\n", output[0], output[1], output[2], output[3]);
    nninfer_close(session);
    return 0;
}
