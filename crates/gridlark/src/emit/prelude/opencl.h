#define KERNEL(items) kernel __attribute__((reqd_work_group_size(items, 1, 1))) void
#define FUNCTION static inline
#define RARE static __attribute__((noinline))
#define GLOBAL global
#define SHARED local
#define GROUP ((idx)get_group_id(0))
#define UNKNOWN_ZERO ((int)get_num_groups(1) - 1)
#define ITEM ((idx)get_local_id(0))
#define SHARED_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

typedef ulong word;
typedef long i64;

FUNCTION word word_of(double a) { return as_ulong(a); }
FUNCTION double double_of(word bits) { return as_double(bits); }
FUNCTION unsigned bits_of_float(float a) { return as_uint(a); }
FUNCTION float float_of(unsigned bits) { return as_float(bits); }
FUNCTION word add_atomically(global word *to, word a) { return atom_add(to, a); }
FUNCTION void raise_atomically(global word *to, word a) { atom_max(to, a); }
