#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if DBL_MANT_DIG < 53
#error "This predictor needs a 64-bit double."
#endif
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "This predictor relies on NaN and infinity. Compile this file without -ffast-math."
#endif

typedef int32_t Int;
typedef struct { double *at; Int len; } Floats;
typedef struct { Int *at; Int len; } Ints;
typedef struct { double *at; Int len, columns; } Matrix;
