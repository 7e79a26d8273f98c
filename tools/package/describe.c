/* describe man|bash|zsh|fish: the build runs this to write the manual page and the completions. */
#include "tools/package/describe.h"

#include <string.h>

void put_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } readers[] = {{"man", print_manual},
                   {"bash", print_bash_completion},
                   {"zsh", print_zsh_completion},
                   {"fish", print_fish_completion}};
    for (size_t i = 0; argc == 2 && i < sizeof readers / sizeof *readers; i++)
        if (!strcmp(argv[1], readers[i].name)) {
            readers[i].print();
            return fflush(stdout) != 0 || ferror(stdout);
        }
    fputs("usage: describe man|bash|zsh|fish\n", stderr);
    return 2;
}
