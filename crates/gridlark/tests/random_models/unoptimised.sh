# Runs a C compiler's command line without optimising or inlining. The last -O holds, so CC alone cannot ask for that.
exec "$@" -O0 -Dalways_inline=unused
