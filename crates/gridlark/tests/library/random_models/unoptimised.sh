# Runs a C compiler's command line without optimising or inlining. The last -O holds, so CC alone cannot ask for that.
# Unless it optimises, gcc 12 crashes on one conversion in AVX-512.
"$@" -O0 -Dalways_inline=unused 2> /dev/null || exec "$@"
