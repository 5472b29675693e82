#!/bin/sh
# bin/sepia of the relocatable tarball. It names the bundled libraries to the bundled loader rather than in
# the environment, which the profiled program would inherit.
sepia_libexec=$(dirname "$(readlink -f "$0")")/../libexec
exec "$sepia_libexec/ld-linux-x86-64.so.2" --library-path "$sepia_libexec" --argv0 "$0" "$sepia_libexec/sepia" "$@"
