typedef unsigned long long word;
typedef long long i64;

FUNCTION word word_of(double a) { return __double_as_longlong(a); }
FUNCTION double double_of(word bits) { return __longlong_as_double(bits); }
FUNCTION unsigned bits_of_float(float a) { return __float_as_uint(a); }
FUNCTION float float_of(unsigned bits) { return __uint_as_float(bits); }
FUNCTION word add_atomically(word *to, word a) { return atomicAdd(to, a); }
FUNCTION word take_atomically(word *from) { return atomicExch(from, (word)0); }
FUNCTION void raise_atomically(word *to, word a) { atomicMax(to, a); }
FUNCTION int unknown_zero(void) { return (int)gridDim.y - 1; }
