#!/bin/sh
# bin/sepia of the tarball. It names the bundled libraries to the bundled loader rather than in the environment,
# which the profiled program would inherit.
sepia_libexec=$(dirname "$(readlink -f "$0")")/../libexec
# shellcheck disable=SC2016 # The loader expands it, and so the path may have a colon in it.
exec "$sepia_libexec/ld-linux-x86-64.so.2" --inhibit-cache --library-path '$ORIGIN' --preload libsepia-host.so \
    --argv0 "$0" "$sepia_libexec/sepia" "$@"
