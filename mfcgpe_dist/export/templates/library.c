/* Hand-written helpers. Each paragraph is one function, and is exported only where it is used. */

static Int py_floor_divide(Int a, Int b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

static Int py_modulo(Int a, Int b) { return a - b * py_floor_divide(a, b); }

static Int py_abs(Int a) { return a < 0 ? -a : a; }

static Int py_ceil(double a) { return (Int)a + ((Int)a < a); }

static Int py_floor(double a) { return (Int)a - ((Int)a > a); }

static Int py_min_int(Int a, Int b) { return b < a ? b : a; }

static Int py_max_int(Int a, Int b) { return b > a ? b : a; }

/* Unlike fmin, it keeps a NaN that comes first. */
static double py_min_float(double a, double b) { return b < a ? b : a; }

/* Unlike fmax, it keeps a NaN that comes first. */
static double py_max_float(double a, double b) { return b > a ? b : a; }

/* Where a slice's bound falls in an array. */
static Int py_bound(Int at, Int len)
{
    return at < 0 ? py_max_int(at + len, 0) : py_min_int(at, len);
}

static Floats py_floats(Floats values, Int start, Int stop)
{
    start = py_bound(start, values.len);
    return (Floats){values.at + start, py_max_int(py_bound(stop, values.len) - start, 0)};
}

static Ints py_ints(Ints values, Int start, Int stop)
{
    start = py_bound(start, values.len);
    return (Ints){values.at + start, py_max_int(py_bound(stop, values.len) - start, 0)};
}

static Floats py_row(Matrix matrix, Int row)
{
    return (Floats){matrix.at + row * matrix.columns, matrix.columns};
}

static bool py_same_text(const char *a, const char *b)
{
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

/* A point that steps round the unit circle, which saves a table of sines. */
static void fft_turn(double point[2], const double step[2])
{
    const double re = point[0], im = point[1];
    point[0] = re + (re * step[0] - im * step[1]);
    point[1] = im + (im * step[0] + re * step[1]);
}

/* The step for fft_turn, of `turns` times 180 degrees. It is less 1, to keep its digits. */
static void fft_step(double step[2], double turns)
{
    const double angle = 3.141592653589793 * turns, half = sin(0.5 * angle);
    step[0] = -2.0 * half * half;
    step[1] = sin(angle);
}

/* The unscaled FFT, in place, of n complex numbers whose parts alternate. n is a power of two.
   `sign` is -1, or 1 for the inverse. */
static void fft_complex(double *z, Int n, double sign)
{
    for (Int i = 1, j = 0; i < n; i++) {
        Int bit = n / 2;
        for (; j & bit; bit /= 2) j ^= bit;
        j ^= bit;
        for (Int part = 0; i < j && part < 2; part++) {
            const double kept = z[2 * i + part];
            z[2 * i + part] = z[2 * j + part];
            z[2 * j + part] = kept;
        }
    }
    for (Int half = 1; half < n; half *= 2) {
        double w[2] = {1.0, 0.0}, step[2];
        fft_step(step, sign / half);
        for (Int k = 0; k < half; k++, fft_turn(w, step)) {
            for (Int i = k; i < n; i += 2 * half) {
                double *a = z + 2 * i, *b = a + 2 * half;
                const double re = w[0] * b[0] - w[1] * b[1], im = w[0] * b[1] + w[1] * b[0];
                b[0] = a[0] - re;
                b[1] = a[1] - im;
                a[0] += re;
                a[1] += im;
            }
        }
    }
}

/* Replace n real numbers by lines 0 to n / 2 of their spectrum. n is a power of two, and x has
   room for n + 2. */
static void fft_real(double *x, Int n)
{
    double w[2] = {1.0, 0.0}, step[2];
    fft_step(step, -2.0 / n);
    fft_complex(x, n / 2, -1.0);
    x[n] = x[0];
    x[n + 1] = x[1];
    for (Int k = 0; k <= n / 4; k++, fft_turn(w, step)) {
        double *a = x + 2 * k, *b = x + n - 2 * k;
        const double even_re = 0.5 * (a[0] + b[0]), even_im = 0.5 * (a[1] - b[1]);
        const double odd_re = 0.5 * (a[1] + b[1]), odd_im = 0.5 * (b[0] - a[0]);
        const double re = w[0] * odd_re - w[1] * odd_im, im = w[0] * odd_im + w[1] * odd_re;
        a[0] = even_re + re;
        a[1] = im + even_im;
        b[0] = even_re - re;
        b[1] = im - even_im;
    }
}

/* Lines 0 to n / 2 of the spectrum of any number n of real values, by Bluestein's convolution.
   The values are in `x`, which is used up, and the lines go to `out`. Both have room for 2 * size;
   size is a power of two, at least 1.5 n. */
static void fft_any_length(double *x, Int n, double *out, Int size)
{
    for (Int i = 0; i < 2 * size; i++) out[i] = i % 2 == 0 && i < 2 * n ? x[i / 2] / size : 0.0;
    for (Int i = 0; i < 2 * size; i++) x[i] = 0.0;
    for (Int i = 0, square = 0; i < n; square = (square + 2 * i + 1) % (2 * n), i++) {
        const double angle = 3.141592653589793 * square / n, re = cos(angle), im = sin(angle);
        const Int behind = (size - i) % size, ahead = i <= n / 2 ? i : behind;
        out[2 * i + 1] = -im * out[2 * i];
        out[2 * i] *= re;
        x[2 * behind] = x[2 * ahead] = re;
        x[2 * behind + 1] = x[2 * ahead + 1] = im;
    }
    fft_complex(out, size, -1.0);
    fft_complex(x, size, -1.0);
    for (Int i = 0; i < 2 * size; i += 2) {
        const double re = out[i], im = out[i + 1];
        out[i] = re * x[i] - im * x[i + 1];
        out[i + 1] = re * x[i + 1] + im * x[i];
    }
    fft_complex(out, size, 1.0);
    for (Int i = 0, square = 0; i <= n / 2; square = (square + 2 * i + 1) % (2 * n), i++) {
        const double angle = 3.141592653589793 * square / n, re = out[2 * i], im = out[2 * i + 1];
        out[2 * i] = re * cos(angle) + im * sin(angle);
        out[2 * i + 1] = im * cos(angle) - re * sin(angle);
    }
}
