#!/bin/bash
# circles.sh OBJECT... fails if source files use one another's symbols in a circle, and prints the
# uses that make each.
set -euo pipefail

# "USER DEFINER SYMBOL" for each use, with files named as their sources are.
uses=$(nm --print-file-name --extern-only --portability "$@" | awk '
    { sub(/:$/, "", $1); sub(/_objs\/[^\/]*\//, "", $1); sub(/(\.pic)?\.o$/, ".c", $1) }
    $3 == "U" { wanted[$1 " " $2]; next }
    { definer[$2] = $1 }
    END {
        for (use in wanted) {
            split(use, part, " ")
            if (part[2] in definer)
                print part[1], definer[part[2]], part[2]
        }
    }' | sort)
if [ -z "$uses" ]; then
    echo "No file uses another."
    exit 2
fi

# tsort lists the files of each circle that it meets.
circles=$(cut -d ' ' -f 1,2 <<<"$uses" | uniq | LC_ALL=C tsort 2>&1 >/dev/null) && exit
awk '/contains a loop/ { circle++; next }
     /^tsort: / { member[circle, $2]; next }
     { use[++count] = $0 }
     END {
         for (c = 1; c <= circle; c++) {
             print "A circle:"
             for (i = 1; i <= count; i++)
                 if (split(use[i], part, " ") && (c, part[1]) in member && (c, part[2]) in member)
                     print "  " part[1] " uses " part[3] " of " part[2]
         }
     }' <<<"$circles"$'\n'"$uses"
exit 1
