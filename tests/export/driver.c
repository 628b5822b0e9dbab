/* Reads records of doubles (rpm, four fault orders, then the input), and prints a line for each.
   Orders that are all 0 stand for NULL. An argument names the machine. */
#define MFCGPE_HEADER_ONLY
#include "model.c"

#include <stdio.h>

#ifdef MFCGPE_WINDOW
#define WIDTH (MFCGPE_CHANNELS * MFCGPE_WINDOW)
#else
#define WIDTH MFCGPE_FEATURES
#endif

static void print_hex(const char *text)
{
    printf(" x");
    while (*text) printf("%02x", (unsigned char)*text++);
}

int main(int count, char **arguments)
{
    const char *machine = count > 1 ? arguments[1] : NULL;
    static mfcgpe_workspace work;
    static double record[5 + WIDTH];
    static MFCGPE_SAMPLE input[WIDTH];
    mfcgpe_result result;
    while (fread(record, sizeof record, 1, stdin) == 1) {
        for (int i = 0; i < WIDTH; i++) input[i] = (MFCGPE_SAMPLE)record[5 + i];
        /* What the workspace held must not matter. */
        for (size_t i = 0; i < sizeof work; i++) ((unsigned char *)&work)[i] = 0xff;
#ifdef MFCGPE_WINDOW
        mfcgpe_orders orders = {record[1], record[2], record[3], record[4]};
        const bool given = record[1] || record[2] || record[3] || record[4];
#define INPUT input, record[0], given ? &orders : NULL
#else
#define INPUT input
#endif
#ifdef mfcgpe_predict_on
        int status = machine ? mfcgpe_predict_on(machine, INPUT, &work, &result)
                             : mfcgpe_predict(INPUT, &work, &result);
#else
        int status = machine ? -1 : (int)mfcgpe_predict(INPUT, &work, &result);
#endif
        printf("%d %d %d", status, result.index, result.unfamiliar);
        print_hex(result.label);
        print_hex(result.reason);
        for (int i = 0; i < MFCGPE_CLASSES; i++) printf(" %.17g", result.probabilities[i]);
        for (int i = 0; i < MFCGPE_FEATURES; i++) printf(" %.17g", work.features[i]);
        printf("\n");
    }
    return 0;
}
