/* Adds up one column of comma-separated integers. */

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Columns count from 1. */
static bool read_column(const char *field, long long column, long long *value) {
    for (; column > 1; column--) {
        field = strchr(field, ',');
        if (field == NULL) return false;
        field++;
    }
    char *end;
    errno = 0;
    *value = strtoll(field, &end, 10);
    return errno == 0 && end != field && strcspn(end, ",\r\n") == 0;
}

static _Noreturn void fail(const char *what) {
    fprintf(stderr, "colsum: %s: %s\n", what, strerror(errno));
    exit(1);
}

static long long sum_column(FILE *input, long long column) {
    char *line = NULL;
    size_t capacity = 0;
    long long sum = 0, value;
    for (long number = 1; getline(&line, &capacity, input) >= 0; number++) {
        if (!read_column(line, column, &value)) {
            fprintf(stderr, "colsum: line %ld has no integer in column %lld\n", number, column);
            exit(1);
        }
        if (value > 0 ? sum > LLONG_MAX - value : sum < LLONG_MIN - value) {
            fprintf(stderr, "colsum: the sum overflows at line %ld\n", number);
            exit(1);
        }
        sum += value;
    }
    if (ferror(input)) fail("reading");
    free(line);
    return sum;
}

int main(int argc, char **argv) {
    long long column;
    if (argc < 2 || argc > 4 || !read_column(argv[1], 1, &column) || column < 1) {
        fputs("usage: colsum COLUMN [INPUT [OUTPUT]]\n", stderr);
        return 2;
    }
    FILE *input = argc > 2 ? fopen(argv[2], "r") : stdin;
    if (input == NULL) fail(argv[2]);
    long long sum = sum_column(input, column);

    /* Opened last, so that bad input leaves no file behind. */
    FILE *output = argc > 3 ? fopen(argv[3], "w") : stdout;
    if (output == NULL) fail(argv[3]);
    if (fprintf(output, "%lld\n", sum) < 0 || fclose(output) != 0) fail("writing");
    return 0;
}
