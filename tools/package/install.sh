#!/bin/bash
# install.sh FILE... -- PREFIX puts the files of the target `files` in their places.
set -euo pipefail
umask 022

usage() {
    echo "Usage: [DESTDIR=FOLDER] [LIBDIR=lib] bazel run //:install -- PREFIX" >&2
    exit 2
}

# Bazel starts this script in a folder of its own, and says where the user is.
absolute() {
    (cd "${BUILD_WORKING_DIRECTORY:-.}" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

files=()
for file; do
    shift
    [ "$file" != -- ] || break
    files+=("$file")
    case $file in
    */nninfer.h) version=$(sed -n 's/^#define NNINFER_VERSION "\(.*\)"$/\1/p' "$file") ;;
    */system_libraries.txt) system_libraries=$(cat "$file") ;;
    */libnninfer.so.*) soname=${file##*/} ;;
    esac
done
[[ $# = 1 && $1 && $1 != -* ]] || usage
prefix=$(absolute "$1")
prefix=${prefix%/}
root=${DESTDIR:+$(absolute "$DESTDIR")}$prefix
libdir=${LIBDIR:-lib}
libdir=${libdir#"$prefix"/}
if [[ $libdir == /* || $libdir == *..* ]]; then
    echo "install: LIBDIR must lie within the prefix, as lib64 does" >&2
    exit 2
fi
if ! mkdir -p "$root/" || [ ! -w "$root/" ]; then
    echo "install: cannot write to $root; give bazel run --run_under=sudo, or another prefix" >&2
    exit 1
fi

# `install` makes a new file, so a program that is using the old one goes on.
put() { install -D -m "${3:-644}" -- "$1" "$root/$2"; }

fill_in() {
    local text escaped_prefix up
    text=$(cat "$1")
    # shellcheck disable=SC2001 # Only bash 5.2 can repeat what it matched.
    escaped_prefix=$(sed 's/[[:space:]#"'\''\\]/\\&/g' <<<"$prefix") # as pkg-config reads it
    up=$(realpath --canonicalize-missing --no-symlinks --relative-to="/$libdir" /)
    text=${text//@LIBDIR@/"$libdir"}
    text=${text//@LIBDIR_TO_PREFIX@/"$up"}
    text=${text//@VERSION@/"$version"}
    text=${text//@SONAME@/"$soname"}
    text=${text//@SYSTEM_LIBRARIES@/"$system_libraries"}
    echo "${text//@PREFIX@/"$escaped_prefix"}"
}

for file in "${files[@]}"; do
    name=${file##*/}
    case /$file in
    */nninfer) put "$file" bin/nninfer 755 ;;
    *.h) put "$file" "include/nninfer/$name" ;;
    *.a) put "$file" "$libdir/$name" ;;
    */"$soname")
        put "$file" "$libdir/libnninfer.so.$version"
        ln -sf "libnninfer.so.$version" "$root/$libdir/$soname"
        ln -sf "$soname" "$root/$libdir/libnninfer.so"
        ;;
    *.pc.in) put <(fill_in "$file") "$libdir/pkgconfig/${name%.in}" ;;
    *.cmake.in) put <(fill_in "$file") "$libdir/cmake/nninfer/${name%.in}" ;;
    *.1) put "$file" "share/man/man1/$name" ;;
    *.bash) put "$file" share/bash-completion/completions/nninfer ;;
    *.zsh) put "$file" share/zsh/site-functions/_nninfer ;;
    *.fish) put "$file" "share/fish/vendor_completions.d/$name" ;;
    */embed.sh) put "$file" share/nninfer/embed 755 ;;
    */docs/"$name") put "$file" "share/doc/nninfer/$name" ;;
    */models/"$name") put "$file" "share/nninfer/models/$name" ;;
    */system_libraries.txt) ;;
    *)
        echo "install: $file has no place" >&2
        exit 1
        ;;
    esac
done
echo "Installed nninfer $version in ${root:-/}"
