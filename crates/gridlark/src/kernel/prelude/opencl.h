typedef ulong word;
typedef long i64;

FUNCTION word word_of(double a) { return as_ulong(a); }
FUNCTION double double_of(word bits) { return as_double(bits); }
FUNCTION unsigned bits_of_float(float a) { return as_uint(a); }
FUNCTION float float_of(unsigned bits) { return as_float(bits); }
FUNCTION word add_atomically(global word *to, word a) { return atom_add(to, a); }
FUNCTION word take_atomically(global word *from) { return atom_xchg(from, (word)0); }
FUNCTION void raise_atomically(global word *to, word a) { atom_max(to, a); }
FUNCTION int unknown_zero(void) { return (int)get_num_groups(1) - 1; }
